// Plans the convolutions whose weights were packed for bf16 dot products.
#include "src/ops/conv/problem.h"

namespace autokernel::ops::convolution {
namespace {

WordPanels bf16_panels(const ak_op_call& call, const Filters& filters) {
  return WordPanels::of_filters(filters.weights, filters.groups,
                                call.attributes[kDilationX].integer, 2);
}

}  // namespace

std::optional<Tensor> pack_in_bf16(const ak_op_call& call, const Filters& filters,
                                   Planner& planner) {
  if (call.attributes[kAllowBf16].integer == 0 || filters.is_depthwise() ||
      filters.weights.dtype.bits != 32 || is_empty(filters.weights))
    return std::nullopt;
  const WordPanels panels = bf16_panels(call, filters);
  // Half a word would be the next pixel's, and that may be a NaN.
  if (panels.run % 2 != 0) return std::nullopt;
  if (!planner.try_launch(
          "pack_bf16",
          panels.packing("f32", planner, filter_view(filters.weights, filters.groups), kOutput)))
    return std::nullopt;
  return panels.storage(filters.bf16_layout);
}

void launch_in_bf16(const ak_op_call& call, const Problem& problem, Planner& planner) {
  const WordPanels panels = bf16_panels(call, problem.filters);
  const Tensor output = *call.outputs[0];
  const std::optional<Tensor>& residual = problem.epilogue.residual;
  Launch launch{"f32"};
  launch.bind("weights", panels.reading(kWeights, panels.groups));
  problem.epilogue.describe(launch, output, [&](int32_t operand, const Tensor& vector) {
    return View(operand)
        .dimension(panels.columns, vector.strides[1])
        .dimension(panels.groups, panels.columns * vector.strides[1]);
  });
  const DotImages images{problem.input,  problem.down,
                         problem.across, residual ? kResidual : kOutput,
                         kOutput,        residual.value_or(output),
                         output};
  images.launch(planner, launch, {"bf16", "bf16_tiles"}, panels);
}

}  // namespace autokernel::ops::convolution
