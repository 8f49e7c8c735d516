#pragma once

#include "src/ops/shared/reference_quantized.h"

namespace autokernel::reference {

inline void resample(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& input = *call.inputs[0];
  const Index taps{call.inputs[1]->shape[1], call.inputs[3]->shape[1]};
  for_each_index(*call.outputs[0], [&](const Index& at) {
    for_each_index(taps.data(), 2, [&](const Index& tap) {
      Index source = at;
      double weight = 1;
      for (const int axis : {0, 1}) {
        const Index entry{at[2 + axis], tap[axis]};
        source[2 + axis] =
            checked_index(read_element(*call.inputs[1 + 2 * axis], entry), input.shape[2 + axis]);
        weight *= read_element(*call.inputs[2 + 2 * axis], entry);
      }
      const double term = weight != 0 ? weight * read_element(input, source) : 0;
      *values += term;
      *bounds += (reduction_roundings(static_cast<double>(taps[0] * taps[1])) + 2) *
                 (kRoundoff * std::fabs(term) + kSmallestNormal);
    });
    if (!is_real(input.dtype))
      return Interval::around(*values, *bounds)
          .in_steps(1, 0, input.dtype)
          .write(0, values, bounds);
    ++values;
    ++bounds;
  });
}

}  // namespace autokernel::reference
