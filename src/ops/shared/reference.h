// What the references share. A reference is its op as plain loops. It fills in each output
// element's exact value, in row-major order, and for an inexact op the error that the docs allow.
#pragma once

#include "autokernel/axes.hpp"

namespace autokernel::reference {

// The largest relative error of one rounding to f32.
constexpr double kRoundoff = 0x1p-24;

// What a device that flushes subnormals may lose.
constexpr double kSmallestNormal = 0x1p-126;

inline const ak_attribute& attribute(const ak_op_call& call, std::string_view name) {
  const ak_attribute* found = call.attributes;
  while (found->name != name) ++found;
  return *found;
}

inline double number(const ak_op_call& call, std::string_view name) {
  return static_cast<float>(attribute(call, name).real);
}

inline int64_t from_the_front(int64_t index, int64_t extent) {
  return index < 0 ? index + extent : index;
}

inline int64_t checked_index(double index, int64_t extent) {
  if (index < -static_cast<double>(extent) || index >= static_cast<double>(extent))
    reject("an index is ", index, "; expected ", -extent, " to ", extent - 1);
  return from_the_front(static_cast<int64_t>(index), extent);
}

// The roundings that a sum of `terms` may lose. Past these lengths, kernels carry their sums.
inline double reduction_roundings(double terms) { return std::min(terms, 256.0); }
inline double matmul_roundings(double terms, bool has_narrow_factors = false) {
  return std::min(terms, has_narrow_factors ? 65536.0 : 8192.0);
}

// Element `channel` of the scales or the slopes.
inline double of_channel(const ak_tensor* vector, int64_t channel, double otherwise) {
  return vector != nullptr ? read_element(*vector, {channel}) : otherwise;
}

// Applies the activation that the call's attributes name.
inline void activate(const ak_op_call& call, const ak_tensor* slopes, int64_t channel,
                     double& value, double& bound) {
  const std::string_view activation = attribute(call, "activation").string;
  if (activation == "clamp") {
    value = std::clamp(value, number(call, "clamp_min"), number(call, "clamp_max"));
  } else if (activation == "leaky_relu") {
    const double slope = of_channel(slopes, channel, number(call, "slope"));
    if (value < 0) value *= slope;
    bound = std::max(std::fabs(slope), 1.0) * bound + kRoundoff * std::fabs(value);
  } else if (activation != "none") {
    bound = (activation == "hard_swish" ? 1.5 : 1.2) * bound + 2e-6 * std::fabs(value);
    value *=
        activation == "gelu" ? 0.5 * (1 + std::erf(value / std::sqrt(2.0)))
        : activation == "gelu_tanh"
            ? 1 / (1 + std::exp(-std::sqrt(8 / M_PI) * (value + 0.044715 * std::pow(value, 3))))
        : activation == "quick_gelu" ? 1 / (1 + std::exp(-1.702 * value))
        : activation == "silu"       ? 1 / (1 + std::exp(-value))
                                     : std::clamp(value / 6 + 0.5, 0.0, 1.0);
  }
}

inline double table_entry(const ak_tensor& table, int64_t channel, double key) {
  const auto entry = static_cast<int64_t>(key);
  if (table.rank == 1) return read_element(table, {entry});
  return read_element(table, {table.shape[0] == 1 ? 0 : channel, entry});
}

// Tensor cores round a factor to the type of their 16-bit inputs: by this share, and at least by so
// much.
inline std::pair<double, double> factor_rounding(DLDataType type) {
  return {type.bits == 16 ? std::ldexp(1.0, -limits_of(type).digits) : 0,
          same_type(type, AK_F16) ? 0x1p-25 : 0};
}

}  // namespace autokernel::reference
