#pragma once

#include "src/ops/shared/reference_quantized.h"
#include "src/ops/shared/reference_windows.h"

namespace autokernel::reference {

inline void quantized_conv(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &input = *call.inputs[0], &weights = *call.inputs[1];
  const int64_t channels = weights.shape[1],
                filters = weights.shape[0] / attribute(call, "groups").integer;
  for_each_index(*call.outputs[0], [&](const Index& at) {
    const double input_zero = of_column(call.inputs[3], 0, 0),
                 weight_zero = of_column(call.inputs[5], at[1], 0);
    double sum = 0;
    for_each_tap(call, at, weights.shape[2], weights.shape[3],
                 [&](int64_t v, int64_t u, int64_t y, int64_t x) {
                   for (int64_t c = 0; c < channels && is_inside(input, y, x); ++c) {
                     sum += (read_element(input, {at[0], at[1] / filters * channels + c, y, x}) -
                             input_zero) *
                            (read_element(weights, {at[1], c, v, u}) - weight_zero);
                   }
                 });
    finish_sum(call, sum, at, at[1], values, bounds);
  });
}

}  // namespace autokernel::reference
