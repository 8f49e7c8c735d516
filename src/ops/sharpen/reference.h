#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline bool channels_first(const ak_op_call& call) {
  return call.inputs[0]->rank > 2 && std::strcmp(call.attributes[0].string, "chw") == 0;
}

inline void sharpen(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& image = *call.inputs[0];
  const int row_axis = image.rank == 2 || channels_first(call) ? image.rank - 2 : image.rank - 3;
  for_each_index(image, [&](const Index& index) {
    const double centre = read_element(image, index);
    double around = 0;
    double magnitude = 2 * std::fabs(centre);
    for (const int axis : {row_axis, row_axis + 1}) {
      for (const int direction : {-1, 1}) {
        Index neighbour = index;
        neighbour[axis] = std::clamp<int64_t>(index[axis] + direction, 0, image.shape[axis] - 1);
        const double value = read_element(image, neighbour);
        around += value;
        magnitude += std::fabs(value) / 4;
      }
    }
    if (image.dtype.code == kDLFloat) {
      *values++ = 2 * centre - around / 4;
      *bounds++ = 4 * (kRoundoff * magnitude + kSmallestNormal);
    } else {
      const double largest = std::ldexp(1, image.dtype.bits) - 1;
      *values++ = std::clamp(2 * centre - std::floor(around / 4), 0.0, largest);
    }
  });
}

}  // namespace autokernel::reference
