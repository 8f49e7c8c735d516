#include "src/ops/quantized_conv/problem.h"

#include "schemas/quantized_conv.h"

namespace autokernel::ops::quantized {
namespace {

using ConvAttribute = schema::quantized_conv::Attribute;

Tensor byte_images(const char* name, const ak_tensor& tensor) {
  require_images(name, tensor, {AK_U8, AK_I8});
  return tensor;
}

}  // namespace

Filters::Filters(const ak_op_call& call)
    : weights(byte_images("weights", *call.inputs[Operand::kWeights])),
      groups(count_of(call.attributes[ConvAttribute::kGroups], 1)) {
  const int64_t count = weights.shape[0], channels = weights.shape[1], height = weights.shape[2],
                width = weights.shape[3];
  if (channels == 0 || count % groups != 0) {
    reject("weights has shape ", shape_text(weights),
           "; expected at least one channel, and filters for ", groups, " equal groups");
  }
  // An f32 holds a sum of so many products exactly.
  constexpr int64_t kMostTaps = (1 << 24) / (255 * 255);
  is_depthwise = channels == 1 && count == groups && groups > 1 && height * width <= kMostTaps;
  const int64_t dilation = is_depthwise ? 1 : call.attributes[ConvAttribute::kDilationX].integer;
  panels = is_depthwise ? WordPanels{height, width, count, 1}
                        : WordPanels::of_filters(weights, groups, dilation, 1);
  layout = WordPanels::layout_for(weights, groups, dilation);
  if (weights.layout >= AK_LAYOUT_FIRST_OP_DEFINED && weights.layout != layout)
    reject("weights was not packed by quantized_conv with these groups and this dilation_x");
}

View Filters::view() const {
  View view(Operand::kWeights);
  for (const int axis : {1, is_depthwise ? 2 : 3, is_depthwise ? 3 : 2})
    view.dimension(weights.shape[axis], weights.strides[axis]);
  return view.dimension(panels.columns, weights.strides[0])
      .dimension(panels.groups, panels.columns * weights.strides[0]);
}

ConvProblem::ConvProblem(const ak_op_call& call)
    : input(byte_images("input", *call.inputs[Operand::kInput])),
      filters(call),
      down(call, 0, filters.weights.shape[2]),
      across(call, 1, filters.weights.shape[3]),
      epilogue(call, &call.attributes[ConvAttribute::kTo],
               {input.shape[0], filters.weights.shape[0], down.outputs, across.outputs}, 1,
               filters.panels.run * filters.panels.runs) {
  const int64_t channels = filters.weights.shape[1] * filters.groups;
  if (input.shape[1] != channels) {
    reject("input has shape ", shape_text(input), "; expected ", channels,
           " channels for weights of shape ", shape_text(filters.weights),
           " and groups = ", filters.groups);
  }
}

}  // namespace autokernel::ops::quantized
