// Where a frame's pixels lie, in any of preprocess's formats.
#pragma once

#include "autokernel/op.hpp"

namespace autokernel::ops {

// The kernels' arithmetic on coordinates holds the product of two sides.
constexpr int64_t kLongestSide = 32767;

struct Plane {
  View view(int64_t top, int64_t left, int64_t height, int64_t width) const {
    View part(operand);
    part.offset = offset + top * row_stride + left * step;
    return part.dimension(width, step).dimension(height, row_stride);
  }

  int32_t operand;
  int64_t offset, row_stride, step;
};

struct Frame {
  // Rejects planes that do not suit the format.
  explicit Frame(const ak_op_call& call);

  int64_t height, width;
  bool is_yuv;
  std::array<Plane, 3> planes;  // R, G and B, or Y, U and V.
  int64_t dense_channels = 0;   // Of a pixel, if they and the row's pixels follow one another.
};

}  // namespace autokernel::ops
