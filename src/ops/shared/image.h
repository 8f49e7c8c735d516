// What sharpen and sharpen_lut share: an image's axes, and how kernels see its rows.
#pragma once

#include "autokernel/op.hpp"
#include "autokernel/ops.h"

namespace autokernel::ops {

// For a typed function's argument.
ak_attribute axes_attribute(ak_image_axes axes);

// Checks an input image, and returns its number of channels.
int64_t image_channels(const ak_tensor& image, const ak_attribute& axes);

// The input and output as (element, row, plane, batch).
struct ImageRows {
  ImageRows(const ak_op_call& call, int32_t output_operand);

  // `views` has those of the input and output, and any between them.
  void launch(Planner& planner, std::vector<ak_view> views) const;

  View input{0};
  View output;
  int32_t step = 1;  // The channels in a row, when they interleave.
  int64_t planes = 1;
  DLDataType type;
};

// Inputs, each also the layout of its output, in HWC order, that reach every variant and path.
std::vector<Tensor> image_samples(DLDataType type);

}  // namespace autokernel::ops
