// Matmuls and convolutions of bytes.
#include "src/graph/plan/ops/quantized.h"

#include "src/graph/plan/ops/matmul.h"
#include "src/graph/plan/ops/windows.h"

namespace autokernel::graph {
namespace {

// The public nodes become these, with their zero points in place.
void check_bytes(Outline& outline, const char* op) {
  Node& node = outline.node;
  node.inputs.resize(4, kAbsent);
  for (const size_t factor : {kData, kWeights}) {
    outline.require_type(factor, {AK_U8, AK_I8});
    outline.require_type(factor + 2, {outline.input(factor).type});
  }
  Node whole = node_of(
      op, {node.inputs[0], node.inputs[1], kAbsent, node.inputs[2], kAbsent, node.inputs[3]},
      node.outputs, node.source);
  for (const ak_attribute& attribute : node.attributes) set_attribute(whole, attribute);
  set_attribute(whole, string_attribute("to", "i32"));
  node = std::move(whole);
}

Call call_for(const Site& site, const Ref& data, const Ref& weights, const Ref* residual,
              const Ref& result) {
  Call call(weights.rank == 2 ? ak_quantized_matmul_op() : kernel_op_of(site.node),
            {&data, &weights}, result);
  for (size_t i = kInputScale; i < kQuantizedResidual; ++i) call.operands[i] = site.optional(i);
  call.operands[kQuantizedResidual] = residual;
  for (const char* name : {"to", "output_scale", "output_zero_point", "residual_scale",
                           "residual_zero_point", "sum_scale", "sum_zero_point"})
    call.set(site.node.attribute(name));
  set_activation(call, site.node.activation);
  return call;
}

void emit_quantized_matmul(Site& site) {
  const Matrices matrices(site);
  std::optional<Ref> residual;
  if (site.node.has_input(kQuantizedResidual))
    residual = site.build.reshaped(site.input(kQuantizedResidual).spread(site.result_shape()),
                                   matrices.shape);
  site.build.fill_as(site.result(), matrices.shape, [&](const Ref& result) {
    site.build.call(
        call_for(site, matrices.left, matrices.right, residual ? &*residual : nullptr, result));
  });
}

void emit_quantized_conv(Site& site) {
  const Ref x = for_windows(site);
  const Ref weights =
      site.node.packed ? Ref(site.node.packed->tensor(), kAbsent) : site.input(kWeights);
  std::optional<Ref> residual;
  if (site.node.has_input(kQuantizedResidual)) {
    residual = site.input(kQuantizedResidual).spread(site.result_shape());
    if (residual->strides[1] != 1) residual = site.build.arranged(*residual, channels_last());
  }
  const Ref result = site.result(channels_last());
  if (weights.rank == 2) {  // Packed as a matmul's, for a window of one pixel.
    if (residual) residual = residual->with_axes(channels_last());
    return site.build.call(call_for(site, x.with_axes(channels_last()), weights,
                                    residual ? &*residual : nullptr,
                                    result.with_axes(channels_last())));
  }
  Call call = call_for(site, x, weights, residual ? &*residual : nullptr, result);
  set_filter_window(call, site);
  site.build.call(call);
}

}  // namespace

bool residual_suits(const Query& query) {
  const Dims& sums = query.shapes[query.node.parts[0].outputs[0]];
  const int place = residual_of(query.node), from_end = query.node.op->is("quantized conv") ? 3 : 1;
  if (sums != query.result_shape()) return false;
  if (!query.node.has_input(place)) return true;
  const Dims& residual = query.shape(place);
  return residual.size() >= from_end &&
         residual[residual.size() - from_end] == sums[sums.size() - from_end];
}

const Operators& quantized_operators() {
  const ak_op* conv = ak_quantized_conv_op();
  constexpr int kWindowAndGroups = 9;
  static const Operators all{
      {"integer_matmul", 2, 4,
       [](Outline& o) { check_bytes(o, "quantized matmul"), check_factors(o, AK_I32); }, nullptr,
       nullptr},
      {"integer_conv", 2, 4,
       [](Outline& o) { check_bytes(o, "quantized conv"), check_filters(o, AK_I32); }, nullptr,
       nullptr, 0, 0, window_attributes(conv, kWindowAndGroups, {})},
      {"quantized matmul", 0, 0, nullptr, infer_matmul, emit_quantized_matmul, 0, 0,
       attributes_of(ak_quantized_matmul_op()), residual_suits},
      {"quantized conv", 0, 0, nullptr, infer_conv, emit_quantized_conv, 0, 0,
       window_attributes(conv, conv->attribute_count, {}), residual_suits}};
  return all;
}

}  // namespace autokernel::graph
