#include "src/ops/conv/problem.h"

namespace autokernel::ops::convolution {
namespace {

Tensor images(const char* name, const ak_tensor& tensor) {
  require_images(name, tensor, {AK_F32, AK_F16, AK_BF16});
  return tensor;
}

}  // namespace

Filters::Filters(const ak_op_call& call)
    : weights(images("weights", *call.inputs[kWeights])),
      groups(count_of(call.attributes[kGroups], 1)),
      channels(weights.shape[1]),
      count(weights.shape[0] / groups),
      depth(channels * weights.shape[2] * weights.shape[3]),
      bf16_layout(WordPanels::layout_for(weights, groups, call.attributes[kDilationX].integer)) {
  if (channels == 0 || weights.shape[0] % groups != 0) {
    reject("weights has shape ", shape_text(weights),
           "; expected at least one channel, and filters for ", groups, " equal groups");
  }
  if (is_transformed()) {
    if (!suits_winograd(call, *this))
      reject(
          "weights was packed for allow_winograd = 1, one group, and strides and dilations of 1");
  } else if (is_in_bf16()) {
    if (call.attributes[kAllowBf16].integer == 0) reject("weights was packed for allow_bf16 = 1");
  } else if (weights.layout >= AK_LAYOUT_FIRST_OP_DEFINED && weights.layout != kPanels + groups) {
    reject("weights was not packed by conv with groups = ", groups);
  }
}

bool Filters::has_narrow_groups() const {
  constexpr int64_t kMostChannels = 8, kMostRows = 7;
  return groups > 1 && weights.dtype.bits == 16 && channels <= kMostChannels &&
         count <= kMostChannels && channels % contract::kGroupQuad == 0 &&
         count % contract::kGroupQuad == 0 && weights.shape[2] <= kMostRows &&
         weights.shape[3] == 3;
}

Problem::Problem(const ak_op_call& call)
    : input(images("input", *call.inputs[kInput])),
      filters(call),
      down(call, 0, filters.weights.shape[2]),
      across(call, 1, filters.weights.shape[3]),
      output(nullptr, input.dtype,
             {input.shape[0], filters.weights.shape[0], down.outputs, across.outputs}),
      epilogue(call, &call.attributes[kActivation], call.attributes[kSlope], output, 1) {
  if (input.shape[1] != filters.channels * filters.groups) {
    reject("input has shape ", shape_text(input), "; expected ", filters.channels * filters.groups,
           " channels for weights of shape ", shape_text(filters.weights),
           " and groups = ", filters.groups);
  }
}

}  // namespace autokernel::ops::convolution
