#pragma once

#include "src/ops/shared/reference_rows.h"

namespace autokernel::reference {

inline void layer_norm(const ak_op_call& call, double* values, double* bounds) {
  const auto at = [&](int input, const Index& index) {
    const ak_tensor* operand = call.inputs[input];
    return operand != nullptr
               ? read_element(broadcast_to(*operand, shape_of(*call.inputs[0])), index)
               : 0;
  };
  map_rows(call, call.inputs[0]->rank - 1, values, bounds, [&](const std::vector<double>& row) {
    const auto count = static_cast<double>(row.size());
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / count;
    double variance = 0, magnitude = 0;
    for (const double x : row) {
      variance += (x - mean) * (x - mean) / count;
      magnitude += std::fabs(x) / count;
    }
    const double gain = 1 / std::sqrt(variance + number(call, "epsilon"));
    return [=](double x, const Index& index) {
      const double scale = gain * at(1, index);
      const double size =
          (std::fabs(x - mean) + magnitude) * std::fabs(scale) + std::fabs(at(2, index));
      return std::pair((x - mean) * scale + at(2, index),
                       (reduction_roundings(count) + 32) * kRoundoff * size + kSmallestNormal);
    };
  });
}

}  // namespace autokernel::reference
