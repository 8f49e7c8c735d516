#pragma once

#include "src/ops/shared/reference_blocks.h"

namespace autokernel::reference {

inline void block_matmul(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &input = *call.inputs[0], &output = *call.outputs[0];
  const int last = input.rank - 1;
  const int64_t depth = input.shape[last],
                size = call.inputs[1]->shape[2] * 8 / attribute(call, "bits").integer;
  const std::pair<double, double> of_weights = factor_rounding(input.dtype);
  for_each_index(output, [&](const Index& at) {
    double sum = of_channel(call.inputs[4], at[last], 0), magnitude = std::fabs(sum), rounding = 0,
           inputs = 0;
    if (call.inputs[5] != nullptr) {
      const double addend = read_element(broadcast_to(*call.inputs[5], shape_of(output)), at);
      sum += addend, magnitude += std::fabs(addend);
    }
    for (int64_t start = 0; start < depth; start += size) {
      double largest = 0, weights = 0;
      Index place = at;
      for (place[last] = start; place[last] < std::min(start + size, depth); ++place[last]) {
        const double x = read_element(input, place),
                     weight = block_weight(call, call.inputs + 1, at[last], place[last]);
        sum += x * weight, magnitude += std::fabs(x * weight), inputs += std::fabs(x);
        largest = std::max(largest, std::fabs(x)), weights += std::fabs(weight);
      }
      // In int8, each element may be half a step off.
      rounding += weights * std::max(largest, 0x1p-120) / 253;
    }
    *values = sum;
    *bounds = (matmul_roundings(static_cast<double>(depth)) + 6) * kRoundoff * magnitude +
              kSmallestNormal + of_weights.first * magnitude + of_weights.second * inputs +
              (attribute(call, "allow_int8").integer != 0 ? rounding : 0);
    activate(call, nullptr, 0, *values++, *bounds++);
  });
}

}  // namespace autokernel::reference
