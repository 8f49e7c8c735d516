#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

// Each step is rounded to f32, so that the result is exact.
inline void scatter(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &updates = *call.inputs[0], &output = *call.outputs[0];
  const std::string_view function = attribute(call, "function").string;
  const int64_t axis = from_the_front(attribute(call, "axis").integer, updates.rank);
  const Tensor indices = broadcast_to(*call.inputs[1], shape_of(updates));
  const Tensor dense(nullptr, AK_F32, shape_of(output));
  for_each_index(output,
                 [&](const Index& at) { values[offset_of(dense, at)] = read_element(output, at); });
  for_each_index(updates, [&](const Index& at) {
    Index place = at;
    place[axis] = checked_index(read_element(indices, at), output.shape[axis]);
    double& value = values[offset_of(dense, place)];
    const double update = read_element(updates, at);
    if (function == "replace") {
      value = update;
      return;
    }
    value = static_cast<float>(function == "add" ? value + update
                                                 : binary_of(function, value, update).exact);
    bounds[offset_of(dense, place)] = kSmallestNormal;
  });
}

}  // namespace autokernel::reference
