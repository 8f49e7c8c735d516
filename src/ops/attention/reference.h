#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void attention(const ak_op_call& call, double* values, double* bounds) {
  const Tensor output = *call.outputs[0];
  const int rows = output.rank - 2, columns = output.rank - 1;
  const ak_tensor& key = *call.inputs[1];
  const int64_t keys = key.shape[key.rank - 2], features = key.shape[key.rank - 1],
                window = attribute(call, "window").integer;
  const double cap = number(call, "soft_cap");
  // With narrow queries, tensor cores round the weights to that type too.
  const std::pair<double, double> rounding = factor_rounding(call.inputs[0]->dtype);
  const double weight_unit = rounding.first, least_weight = rounding.second;
  // An element of the batch's entry that `at` is in. Neighbouring entries may share one.
  const auto element = [&](int input, const Index& at, const Shape& place) {
    const ak_tensor& tensor = *call.inputs[input];
    const int rank = rows + static_cast<int>(place.size());
    Index own{};
    for (int axis = 0; axis < tensor.rank; ++axis) {
      const int whole = axis + rank - tensor.rank;
      own[axis] = whole < rows ? at[whole] * tensor.shape[axis] / output.shape[whole]
                               : place[whole - rows] % tensor.shape[axis];
    }
    return read_element(tensor, own);
  };
  for_each_index(output.sliced(columns, 0, 1), [&](const Index& at) {
    const int64_t length =
        call.inputs[4] != nullptr ? checked_index(element(4, at, {}), keys + 1) : keys;
    const int64_t position =
        at[rows] + (call.inputs[5] != nullptr ? static_cast<int64_t>(element(5, at, {}))
                                              : length - output.shape[rows]);
    const int64_t first = window > 0 ? std::max<int64_t>(position - window + 1, 0) : 0,
                  end = attribute(call, "causal").integer != 0 ? std::min(position + 1, length)
                                                               : length;
    std::vector<std::pair<int64_t, double>> weights;
    double peak = -HUGE_VAL, total = 0, logit_error = 0;
    for (int64_t source = first; source < end; ++source) {
      const double added = call.inputs[3] != nullptr ? element(3, at, {at[rows], source}) : 0;
      if (added == -HUGE_VAL) continue;
      double score = 0, magnitude = std::fabs(added);
      for (int64_t feature = 0; feature < features; ++feature) {
        const double term = number(call, "scale") * element(0, at, {at[rows], feature}) *
                            element(1, at, {source, feature});
        score += term, magnitude += std::fabs(term);
      }
      const double logit = (cap != 0 ? cap * std::tanh(score / cap) : score) + added;
      weights.emplace_back(source, logit);
      peak = std::max(peak, logit);
      if (std::isfinite(logit))
        logit_error = std::max(logit_error,
                               (matmul_roundings(static_cast<double>(features)) + 24) * magnitude);
    }
    for (auto& [source, weight] : weights) total += weight = std::exp(weight - peak);
    const double roundings =
        2 * logit_error + 2 * matmul_roundings(static_cast<double>(keys)) + 128;
    for (int64_t column = 0; column < output.shape[columns]; ++column, ++values, ++bounds) {
      if (!(total > 0)) {
        *values = attribute(call, "zero_empty_rows").integer != 0 ? 0 : NAN;
        continue;
      }
      for (const auto& [source, weight] : weights) {
        const double term = weight / total * element(2, at, {source, column});
        *values += term;
        *bounds += (roundings * kRoundoff + weight_unit) * std::fabs(term) + kSmallestNormal +
                   least_weight / total * std::fabs(element(2, at, {source, column}));
      }
    }
  });
}

}  // namespace autokernel::reference
