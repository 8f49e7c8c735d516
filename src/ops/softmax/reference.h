#pragma once

#include "src/ops/shared/reference_rows.h"

namespace autokernel::reference {

inline void softmax(const ak_op_call& call, double* values, double* bounds) {
  const auto axis =
      static_cast<int>(from_the_front(attribute(call, "axis").integer, call.inputs[0]->rank));
  map_rows(call, axis, values, bounds, [](const std::vector<double>& row) {
    const double peak = std::accumulate(row.begin(), row.end(), -HUGE_VAL, larger);
    double total = 0;
    for (const double x : row) total += std::exp(x - peak);
    const auto count = static_cast<double>(row.size());
    return [=](double x, const Index&) {
      const double value = std::exp(x - peak) / total;
      return std::pair(value,
                       (reduction_roundings(count) + 128) * kRoundoff * value + kSmallestNormal);
    };
  });
}

}  // namespace autokernel::reference
