#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void group_norm(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& input = *call.inputs[0];
  const int64_t members = input.shape[1] / attribute(call, "groups").integer;
  const Tensor group(nullptr, AK_F32, {1, members, input.shape[2], input.shape[3]});
  const int64_t size = element_count(group);
  const auto count = static_cast<double>(size);
  for (int64_t first = 0; first < input.shape[0] * input.shape[1]; first += members) {
    std::vector<double> elements;
    for_each_index(group, [&](const Index& at) {
      elements.push_back(read_element(
          input, {first / input.shape[1], first % input.shape[1] + at[1], at[2], at[3]}));
    });
    double mean = 0, magnitude = 0, variance = 0;
    for (const double x : elements) mean += x / count, magnitude += std::fabs(x) / count;
    for (const double x : elements) variance += (x - mean) * (x - mean) / count;
    for (int64_t i = 0; i < size; ++i) {
      const int64_t channel = first % input.shape[1] + i / (size / members);
      const double centred = elements[i] - mean, bias = read_element(*call.inputs[2], {channel});
      const double gain =
          read_element(*call.inputs[1], {channel}) / std::sqrt(variance + number(call, "epsilon"));
      const double terms = (std::fabs(centred) + magnitude) * std::fabs(gain) + std::fabs(bias);
      *values = centred * gain + bias;
      *bounds = (reduction_roundings(count) + 32) * kRoundoff * terms + kSmallestNormal;
      activate(call, nullptr, channel, *values++, *bounds++);
    }
  }
}

}  // namespace autokernel::reference
