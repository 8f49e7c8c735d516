// Gives an op of f32 the types f16 and bf16 too. Unless it has kernels for those, its others work
// on f32 copies.
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

// Of f16 or bf16, and not packed.
bool is_narrow(const ak_tensor* tensor);

// A call with f32 in place of each narrower float, but for weights that the op itself has packed.
class WidenedCall {
 public:
  // Input i stays in f16 if `reads_f16` has bit i.
  WidenedCall(const ak_op_call& call, int32_t inputs, uint32_t reads_f16 = 0);
  WidenedCall(const WidenedCall&) = delete;
  WidenedCall& operator=(const WidenedCall&) = delete;
  ~WidenedCall() = default;

  static bool is_needed(const ak_op_call& call, int32_t inputs, uint32_t reads_f16 = 0);

  const ak_op_call& call() const { return widened_; }

  // An f32 result has the type of a narrow first input.
  Tensor narrowed(Tensor result) const;

  // Casts, then `plan`'s launches, then a cast back. The copies take the temporary's start.
  void plan(Planner& planner, void (*plan)(const ak_op_call&, Planner&)) const;

 private:
  const ak_op_call& given_;
  int32_t inputs_;
  int64_t end_ = 0;
  std::array<Tensor, AK_MAX_OPERANDS> copies_;
  std::array<const ak_tensor*, AK_MAX_OPERANDS> operands_{};
  std::array<int64_t, AK_MAX_OPERANDS> starts_{};  // In the temporary; -1 for no copy.
  ak_op_call widened_;
};

// For a call whose floats are all of one narrow type: plans it on that type's kernels, in place of
// f32's. False, with nothing launched, if there are none that suit it. The inputs that have a bit
// in `wide_inputs` must be f32 instead, and the kernels' types then end in "_f32".
bool plan_in_halves(const ak_op_call& call, int32_t inputs, Planner& planner,
                    void (*plan)(const ak_op_call&, Planner&), bool knows_halves,
                    uint32_t wide_inputs = 0);

void allow_for_rounding(const ak_tensor& output, const double* values, double* bounds);

// Lists `list`'s samples, and then the first of f32 in both narrower types.
void add_samples_with_halves(Samples& samples, void (*list)(Samples&));

// For an op with one output. Unless it `KnowsHalves`, its plan sees f32 on any type's kernels.
template <class Op, uint32_t ReadsF16 = 0, bool KnowsHalves = false>
struct WithHalves : Op {
  static constexpr int32_t kInputs = std::size(Op::inputs);

  static Tensor infer(const ak_op_call& call) {
    if (!WidenedCall::is_needed(call, kInputs, ReadsF16)) return Op::infer(call);
    const ak_op_call inputs{call.inputs, nullptr, call.attributes, call.message};
    const WidenedCall widened(inputs, kInputs, ReadsF16);
    return widened.narrowed(Op::infer(widened.call()));
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    if (!WidenedCall::is_needed(call, kInputs, ReadsF16) && !is_narrow(call.outputs[0]))
      return Op::plan(call, planner);
    if (ReadsF16 == 0 && plan_in_halves(call, kInputs, planner, Op::plan, KnowsHalves)) return;
    WidenedCall(call, kInputs, ReadsF16).plan(planner, Op::plan);
  }

  static void reference(const ak_op_call& call, double* values, double* bounds) {
    Op::reference(call, values, bounds);
    allow_for_rounding(*call.outputs[0], values, bounds);
  }

  static void samples(Samples& samples) { add_samples_with_halves(samples, Op::samples); }
};

// The same for an op with kernels that take these inputs in f32, beside narrower ones.
template <class Op, uint32_t WideInputs>
struct WithWideInputs : WithHalves<Op> {
  static void plan(const ak_op_call& call, Planner& planner) {
    constexpr int32_t kInputs = std::size(Op::inputs);
    bool are_given = true;
    for (int32_t i = 0; i < kInputs; ++i)
      are_given &= (WideInputs >> i & 1) == 0 || call.inputs[i] != nullptr;
    if (!are_given || !plan_in_halves(call, kInputs, planner, Op::plan, false, WideInputs))
      WithHalves<Op>::plan(call, planner);
  }
};

}  // namespace autokernel::ops
