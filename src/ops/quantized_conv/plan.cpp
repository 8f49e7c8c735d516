// Brings a quantised convolution into the kernels' form.
#include "src/ops/quantized_conv/problem.h"

namespace autokernel::ops::quantized {
namespace {

void launch_depthwise(Planner& planner, Launch launch, const DotImages& images,
                      const WordPanels& panels, int32_t place, bool has_zero_points) {
  constexpr int64_t kChannels = 32, kWidth = 28, kStagedPixels = 256;
  const Slide &down = images.down, &across = images.across;
  launch.bind("input", image_view(Operand::kInput, images.input))
      .bind("weights", View(place)
                           .dimension(contract::kPanelWidth, 1)
                           .dimension(panels.words(), contract::kPanelWidth)
                           .dimension(panels.count(), panels.panel_bytes() / contract::kWordBytes))
      .bind("residual", image_view(images.residual_place, images.residual))
      .bind("output", image_view(Operand::kOutput, images.output));
  describe_window(launch, across, down);
  launch.threads = planner.threads_for(
      static_cast<double>(element_count(images.output) * panels.run * panels.runs), 100e3);
  const int64_t fitting =
      kStagedPixels / (std::min<int64_t>(across.outputs, kWidth) * across.stride) / down.stride;
  const int64_t bands = divide_up(down.outputs, std::max<int64_t>(fitting, 2));
  const int64_t pieces =
      launch.threads > 1 ? divide_up(3 * int64_t{launch.threads}, bands * images.output.shape[0])
                         : 1;
  launch.set("task_lines", divide_up(down.outputs, bands))
      .set("task_channels", divide_up(panels.columns, pieces * kChannels) * kChannels);
  if (has_zero_points || !planner.try_launch("depthwise_words", launch))
    planner.launch({"depthwise"}, launch);
}

}  // namespace

void plan_conv(const ak_op_call& call, Planner& planner) {
  const ConvProblem problem(call);
  const Filters& filters = problem.filters;
  const WordPanels& panels = filters.panels;
  const bool is_packed = filters.weights.layout == filters.layout;
  const int32_t place = is_packed ? Operand::kWeights : AK_VIEW_TEMPORARY;
  if (!is_packed) pack_bytes(planner, panels, filters.view(), filters.weights.dtype, place);
  const std::optional<Tensor>& residual = problem.epilogue.residual;
  // What is never read is described by the output, which has the right extents.
  const DotImages images{problem.input,    problem.down,
                         problem.across,   residual ? Operand::kResidual : Operand::kOutput,
                         Operand::kOutput, residual.value_or(*call.outputs[0]),
                         *call.outputs[0]};
  Launch launch = problem.epilogue.launch(panels.columns, panels.groups, panels.columns);
  bind_packed(launch, panels, place, panels.groups);
  if (!filters.is_depthwise) return images.launch(planner, launch, kVariants, panels);
  launch_depthwise(
      planner, launch, images, panels, place,
      call.inputs[Operand::kWeightZeroPoints] != nullptr || filters.weights.dtype.code == kDLUInt);
}

Tensor pack_filters(const ak_op_call& call, Planner& planner) {
  const Filters filters(call);
  if (!is_empty(filters.weights))
    pack_bytes(planner, filters.panels, filters.view(), filters.weights.dtype, Operand::kOutput);
  return filters.panels.storage(filters.layout);
}

}  // namespace autokernel::ops::quantized
