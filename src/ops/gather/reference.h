#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void gather(const ak_op_call& call, double* values, double* /*bounds*/) {
  const ak_tensor &data = *call.inputs[0], &indices = *call.inputs[1];
  const int64_t axis = from_the_front(attribute(call, "axis").integer, data.rank);
  for_each_index(*call.outputs[0], [&](const Index& index) {
    Index place = index, source = index;
    if (attribute(call, "elements").integer == 0) {
      std::copy_n(index.begin() + axis, indices.rank, place.begin());
      std::copy_n(index.begin() + axis + indices.rank, data.rank - axis - 1,
                  source.begin() + axis + 1);
    }
    source[axis] = checked_index(read_element(indices, place), data.shape[axis]);
    *values++ = read_element(data, source);
  });
}

}  // namespace autokernel::reference
