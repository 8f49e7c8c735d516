#pragma once

#include "src/ops/shared/reference_windows.h"

namespace autokernel::reference {

// The sum of each filter's magnitudes, or zeros unless Winograd's method is allowed.
inline std::vector<double> winograd_gains(const ak_op_call& call) {
  const ak_tensor& weights = *call.inputs[1];
  std::vector<double> gains(weights.shape[0]);
  if (attribute(call, "allow_winograd").integer == 0) return gains;
  for_each_index(weights,
                 [&](const Index& at) { gains[at[0]] += std::fabs(read_element(weights, at)); });
  return gains;
}

inline void conv(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &input = *call.inputs[0], &weights = *call.inputs[1], &output = *call.outputs[0];
  const int64_t channels = weights.shape[1],
                filters = weights.shape[0] / attribute(call, "groups").integer;
  const auto depth = static_cast<double>(channels * weights.shape[2] * weights.shape[3]);
  const bool in_f16 = attribute(call, "allow_f16").integer != 0;
  const double cut = attribute(call, "allow_bf16").integer != 0             ? 0x1.01p-7
                     : in_f16 || attribute(call, "allow_tf32").integer != 0 ? 0x1p-9
                                                                            : 0;
  const std::vector<double> gains = winograd_gains(call);
  for_each_index(output, [&](const Index& at) {
    const double scale = of_channel(call.inputs[4], at[1], 1);
    double sum = 0, magnitude = 0, largest = 0;
    const auto add_term = [&](double term) {
      sum += term;
      magnitude += std::fabs(term);
    };
    for_each_tap(call, at, weights.shape[2], weights.shape[3],
                 [&](int64_t v, int64_t u, int64_t y, int64_t x) {
                   for (int64_t c = 0; c < channels && is_inside(input, y, x); ++c) {
                     const double pixel =
                         read_element(input, {at[0], at[1] / filters * channels + c, y, x});
                     const double weight = read_element(weights, {at[1], c, v, u});
                     add_term(scale * pixel * weight);
                     largest = std::max(largest, std::fabs(pixel));
                     if (in_f16)
                       *bounds += 0x1p-25 * std::fabs(scale) *
                                  (std::fabs(pixel) + std::fabs(weight));  // Its subnormals.
                   }
                 });
    if (call.inputs[2] != nullptr) add_term(read_element(*call.inputs[2], {at[1]}));
    if (call.inputs[3] != nullptr)
      add_term(read_element(broadcast_to(*call.inputs[3], shape_of(output)), at));
    *values = sum;
    *bounds += ((matmul_roundings(depth, cut > 0) + 8) * kRoundoff + cut) * magnitude +
               (depth + 8) * kSmallestNormal;
    if (gains[at[1]] > 0) *bounds += 1024 * kRoundoff * largest * gains[at[1]] * std::fabs(scale);
    activate(call, call.inputs[5], at[1], *values++, *bounds++);
  });
}

}  // namespace autokernel::reference
