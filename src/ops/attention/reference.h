#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void attention(const ak_op_call& call, double* values, double* bounds) {
  const Tensor output = *call.outputs[0];
  const int rows = output.rank - 2, columns = output.rank - 1;
  const ak_tensor& key = *call.inputs[1];
  const int64_t keys = key.shape[key.rank - 2], features = key.shape[key.rank - 1];
  // The element of a matrix of the batch that `at` is in.
  const auto element = [&](int input, const Index& at, int64_t row, int64_t column) {
    const ak_tensor& tensor = *call.inputs[input];
    Index whole = at, own{};
    whole[rows] = row;
    whole[columns] = column;
    for (int axis = 0; axis < tensor.rank; ++axis)
      own[axis] = whole[axis + output.rank - tensor.rank] % tensor.shape[axis];
    return read_element(tensor, own);
  };
  for_each_index(output.sliced(columns, 0, 1), [&](const Index& at) {
    std::vector<double> weights(keys);
    double peak = -HUGE_VAL, total = 0, logit_error = 0;
    for (int64_t source = 0; source < keys; ++source) {
      double logit = call.inputs[3] != nullptr ? element(3, at, at[rows], source) : 0;
      double magnitude = std::fabs(logit);
      for (int64_t feature = 0; feature < features; ++feature) {
        const double term = number(call, "scale") * element(0, at, at[rows], feature) *
                            element(1, at, source, feature);
        logit += term;
        magnitude += std::fabs(term);
      }
      weights[source] = logit;
      peak = std::max(peak, logit);
      if (std::isfinite(logit))
        logit_error = std::max(logit_error,
                               (matmul_roundings(static_cast<double>(features)) + 8) * magnitude);
    }
    for (double& weight : weights) total += weight = std::exp(weight - peak);
    for (int64_t column = 0; column < output.shape[columns]; ++column, ++values, ++bounds) {
      if (std::isnan(total) && attribute(call, "zero_empty_rows").integer != 0) continue;
      for (int64_t source = 0; source < keys; ++source) {
        const double term = weights[source] / total * element(2, at, source, column);
        *values += term;
        *bounds += (2 * logit_error + 2 * matmul_roundings(static_cast<double>(keys)) + 128) *
                       kRoundoff * std::fabs(term) +
                   kSmallestNormal;
      }
    }
  });
}

}  // namespace autokernel::reference
