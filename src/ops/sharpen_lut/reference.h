#pragma once

#include "src/ops/sharpen/reference.h"

namespace autokernel::reference {

inline void sharpen_lut(const ak_op_call& call, double* values, double* bounds) {
  sharpen(call, values, bounds);
  const ak_tensor& image = *call.inputs[0];
  const int channel_axis = image.rank - (channels_first(call) ? 3 : 1);
  for_each_index(image, [&](const Index& index) {
    *values = table_entry(*call.inputs[1], image.rank == 2 ? 0 : index[channel_axis], *values);
    ++values;
  });
}

}  // namespace autokernel::reference
