#include "src/graph/plan/storage.h"

namespace autokernel::graph {
namespace {

// Whether the op takes operand `place` in this type, when the others are f32.
bool may_stay_narrow(const Builder& build, const Call& call, int place) {
  const Ref& operand = *call.operands[place];
  if (call.op == ak_attention_op())
    return place > 0 && place < call.op->input_count && same_type(operand.dtype, AK_F16);
  if (call.op == ak_block_matmul_op()) return place == 2;
  // A GPU's large tiles take one type, and a copy of the smaller factor costs little.
  if (call.op == ak_gemm_op() && !build.on_cpu() &&
      element_count(operand) < std::max(element_count(*call.operands[0]),
                                        element_count(*call.operands[call.op->input_count])))
    return false;
  return place == kWeights && (call.op == ak_gemm_op() || call.op == ak_conv_op());
}

// Whether the op's narrow kernels take operand `place` in a type of its own.
bool has_own_type(const Call& call, int place) {
  const bool is_wide = same_type(call.operands[place]->dtype, AK_F32);
  return (call.op == ak_block_matmul_op() && place == 2) ||
         (is_wide && ((call.op == ak_rms_norm_op() && place == 1) ||
                      ((call.op == ak_rotary_op() || call.op == ak_resample_op()) && place > 0)));
}

}  // namespace

bool takes_halves(const Node& node) {
  static const std::set<std::string_view> names{"attention",
                                                "attention in pieces",
                                                "attention of repeated heads",
                                                "block_matmul",
                                                "cast",
                                                "concat",
                                                "conv",
                                                "elementwise chain",
                                                "gated activation",
                                                "gather",
                                                "group_norm in pieces",
                                                "layer_norm",
                                                "layer_norm in pieces",
                                                "matmul",
                                                "pad",
                                                "pool",
                                                "reduce",
                                                "resize",
                                                "rms_norm",
                                                "rms_norm in pieces",
                                                "rotary",
                                                "scatter_rows",
                                                "softmax"};
  const Operator& op = *node.op;
  if (op.is("reduce")) return node.text("function") != "product";
  const bool is_view = op.has(Operator::kMovesElements) && op.has(Operator::kMayAlias);
  return node.definition == nullptr &&
         (is_view || op.has(Operator::kElementwise) || names.count(op.name) > 0);
}

void call_in_one_type(Builder& build, const Call& call) {
  const int last = call.op->input_count;
  const Ref& result = *call.operands[last];
  if (call.op == ak_elementwise_op()) {
    Call typed = call;
    if (is_real(result.dtype)) typed.set(to_attribute(result.dtype));
    return build.record(typed);
  }
  const auto differs = [&](int place) {
    const Ref* operand = call.operands[place];
    return operand != nullptr && is_real(operand->dtype) &&
           !same_type(operand->dtype, result.dtype);
  };
  bool is_mixed = false;
  for (int place = 0; place < last; ++place)
    is_mixed |= differs(place) && !has_own_type(call, place);
  if (!is_mixed || call.op == ak_cast_op() || call.op == ak_scatter_rows_op())
    return build.record(call);
  if (call.op == ak_strided_copy_op()) return build.convert(*call.operands[0], result);

  Call wide = call;
  std::array<Ref, AK_MAX_OPERANDS> copies;
  for (int place = 0; place < last; ++place) {
    const Ref* operand = call.operands[place];
    if (operand != nullptr && is_half(operand->dtype) && !may_stay_narrow(build, call, place))
      wide.operands[place] = &(copies[place] = build.as_type(*operand, AK_F32));
  }
  if (!is_half(result.dtype)) return build.record(wide);
  wide.operands[last] = &(copies[last] = build.temporary(AK_F32, Dims(result), order_of(result)));
  build.record(wide);
  build.convert(copies[last], result);
}

}  // namespace autokernel::graph
