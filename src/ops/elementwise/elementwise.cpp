#include "schemas/elementwise.h"

#include "src/ops/elementwise/reference.h"
#include "src/ops/elementwise/vectors.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using namespace program;

struct Elementwise : schema::elementwise::Declaration {
  static_assert(std::size(inputs) == kInputs);
  static constexpr auto reference = reference::elementwise;

  static Tensor infer(const ak_op_call& call) {
    const Program program(call.attributes[0].string);
    Tensor joint;
    for (int i = 0; i < kInputs; ++i) {
      const char* name = inputs[i].name;
      if (call.inputs[i] == nullptr) {
        if (((program.inputs_read >> i) & 1) != 0)
          reject("program reads ", name, ", which is missing");
        continue;
      }
      require_type(name, *call.inputs[i], {i < kFloatInputs ? AK_F32 : AK_BOOL});
      joint = {nullptr, AK_F32, joint_shape({{"", &joint}, {name, call.inputs[i]}})};
    }
    if (program.inputs_read == 0) reject("program reads no input");
    if (kFunctions[program.steps.back().function].gives_bool) joint.dtype = AK_BOOL;
    return joint;
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Program program(call.attributes[0].string);
    const ak_tensor& output = *call.outputs[0];
    Launch launch{output.dtype.bits == 8 ? "f32_u8" : "f32"};
    launch.scalars = {scalar(static_cast<int32_t>(program.inputs_read)),
                      scalar(static_cast<int32_t>(program.steps.size()))};
    for (const int32_t word : program.words()) launch.scalars.push_back(scalar(word));
    launch.scalars.resize(2 + kMostSteps);
    for (const float number : program.numbers) launch.scalars.push_back(scalar(number));
    launch.scalars.resize(2 + kMostSteps + kMostNumbers);
    std::vector<Stream> streams;
    streams.reserve(kInputs + 1);
    for (int i = 0; i < kInputs; ++i) {
      const bool is_read = ((program.inputs_read >> i) & 1) != 0;
      streams.emplace_back(is_read ? i : AK_VIEW_UNUSED,
                           is_read ? Tensor(*call.inputs[i]) : Tensor());
    }
    streams.emplace_back(kInputs, output);
    launch_pointwise(planner, launch, streams, static_cast<double>(program.steps.size()));
  }

  static void samples(Samples& samples) {
    const auto running = [](const char* text) { return string_attribute("program", text); };
    for (const Tensor& layout : elementwise_samples()) {
      const Tensor view = retyped(layout, AK_F32);
      samples.add({view, Samples::dense(AK_F32, {})}, view,
                  {running("sigmoid x0; multiply #0 x0; add #1 x1; subtract 2.5 #2")});
    }
    const Tensor matrix = Samples::dense(AK_F32, {7, 37}), row = Samples::dense(AK_F32, {37});
    const Tensor flags = Samples::dense(AK_BOOL, {7, 37});
    for (const Function* function = kFunctions + 1; function != std::end(kFunctions); ++function) {
      const std::string text =
          concat(function->name, std::string(" x0 x1 x7", size_t{3} * function->operands));
      samples.add({matrix, row, {}, {}, {}, {}, {}, Samples::dense(AK_F32, {7, 1})},
                  function->gives_bool ? flags : matrix, {running(text.c_str())});
    }
    samples.add({matrix, {}, {}, {}, {}, {}, {}, {}, flags, retyped(row, AK_BOOL)}, matrix,
                {running("less x0 0; and b0 #0; and b1 #1; where #2 x0 -inf")});
  }
};

struct AnyElementwise : WithHalves<Elementwise> {
  static Tensor infer(const ak_op_call& call) {
    Tensor result = WithHalves::infer(call);
    if (*call.attributes[1].string == 0) return result;
    if (!is_real(result.dtype)) reject("to is given, and the program gives a bool");
    result.dtype =
        std::array{AK_F32, AK_F16, AK_BF16}[choice_of(call.attributes[1], {"f32", "f16", "bf16"})];
    return result;
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    if (planner.capability() > 0 && is_real(call.outputs[0]->dtype)) {
      const Vectors vectors(call);
      const bool has_rows =
          !vectors.axes.empty() && vectors.axes.size() <= contract::kPointwiseRank;
      if (has_rows &&
          (launch_multiply_add(vectors, planner) || launch_accumulator(vectors, planner)))
        return;
    }
    WithHalves::plan(call, planner);
  }

  static void samples(Samples& samples) {
    WithHalves::samples(samples);
    const auto dense = Samples::dense;
    for (const DLDataType type : {AK_F32, AK_F16, AK_BF16}) {
      samples.add({dense(type, {5, 40}), dense(AK_F32, {40}), dense(type, {40})},
                  dense(type, {5, 40}),
                  {string_attribute("program", "multiply x0 x1; add #0 x2; clamp #1 0 6")});
      for (const DLDataType to : {type, AK_F32}) {
        const std::string name = type_name(to);
        samples.add(
            {dense(type, {5, 40}), dense(AK_F32, {40}), dense(type, {5, 1})}, dense(to, {5, 40}),
            {string_attribute("program", "multiply x0 x1; tanh x2; subtract #0 #1; clamp #2 0 6"),
             string_attribute("to", name.c_str())});
      }
    }
  }
};

constexpr ak_op kElementwise = define_op<AnyElementwise>(ak_elementwise_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_elementwise_op() { return &autokernel::ops::kElementwise; }
