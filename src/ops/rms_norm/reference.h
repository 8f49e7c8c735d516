#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void rms_norm(const ak_op_call& call, double* values, double* bounds) {
  const Tensor input = *call.inputs[0];
  const int last = input.rank - 1;
  const auto count = static_cast<double>(input.shape[last]);
  const auto element = [&](int which, const Index& at, double otherwise) {
    const ak_tensor* operand = call.inputs[which];
    return operand != nullptr ? read_element(broadcast_to(*operand, shape_of(input)), at)
                              : otherwise;
  };
  for_each_index(input.sliced(last, 0, 1), [&](Index at) {
    double mean = 0;
    for (at[last] = 0; at[last] < input.shape[last]; ++at[last])
      mean += std::pow(element(0, at, 0) + element(2, at, 0), 2) / count;
    for (at[last] = 0; at[last] < input.shape[last]; ++at[last]) {
      *values = (element(0, at, 0) + element(2, at, 0)) /
                std::sqrt(mean + number(call, "epsilon")) * element(1, at, 1);
      *bounds++ =
          (reduction_roundings(count) + 16) * kRoundoff * std::fabs(*values++) + kSmallestNormal;
    }
  });
}

}  // namespace autokernel::reference
