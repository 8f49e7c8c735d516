#pragma once

#include "src/ops/shared/reference_quantized.h"

namespace autokernel::reference {

inline void quantized_matmul(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& output = *call.outputs[0];
  const int last = output.rank - 1;
  const int64_t depth = call.inputs[0]->shape[call.inputs[0]->rank - 1];
  const auto factor = [&](int which, int axis) {
    Shape shape = shape_of(output);
    shape[axis] = depth;
    return broadcast_to(*call.inputs[which], shape);
  };
  const Tensor a = factor(0, last), b = factor(1, last - 1);
  for_each_index(output, [&](const Index& at) {
    const double a_zero = of_column(call.inputs[3], 0, 0),
                 b_zero = of_column(call.inputs[5], at[last], 0);
    Index in_a = at, in_b = at;
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      in_a[last] = in_b[last - 1] = k;
      sum += (read_element(a, in_a) - a_zero) * (read_element(b, in_b) - b_zero);
    }
    finish_sum(call, sum, at, at[last], values, bounds);
  });
}

}  // namespace autokernel::reference
