// Each op as plain loops. They fill in every output element's exact value, in row-major order, and
// for inexact ops the error that docs/ops.md allows.
#pragma once

#include "autokernel/axes.hpp"

namespace autokernel::reference {

void add(const ak_op_call& call, double* values, double* bounds);
void lut(const ak_op_call& call, double* values, double* bounds);
void sharpen(const ak_op_call& call, double* values, double* bounds);
void sharpen_lut(const ak_op_call& call, double* values, double* bounds);
void gemm(const ak_op_call& call, double* values, double* bounds);
void unary(const ak_op_call& call, double* values, double* bounds);
void binary(const ak_op_call& call, double* values, double* bounds);
void compare(const ak_op_call& call, double* values, double* bounds);
void where(const ak_op_call& call, double* values, double* bounds);
void cast(const ak_op_call& call, double* values, double* bounds);
void strided_copy(const ak_op_call& call, double* values, double* bounds);
void gather(const ak_op_call& call, double* values, double* bounds);
void reduce(const ak_op_call& call, double* values, double* bounds);
void softmax(const ak_op_call& call, double* values, double* bounds);
void layer_norm(const ak_op_call& call, double* values, double* bounds);
void batch_norm(const ak_op_call& call, double* values, double* bounds);
void conv(const ak_op_call& call, double* values, double* bounds);
void pool(const ak_op_call& call, double* values, double* bounds);
void attention(const ak_op_call& call, double* values, double* bounds);
void resample(const ak_op_call& call, double* values, double* bounds);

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
inline double product_roundings(double terms, bool has_narrow_factors = false) {
  return std::min(terms, has_narrow_factors ? 65536.0 : 8192.0);
}

// Applies the activation that the call's attributes name.
inline void activate(const ak_op_call& call, double& value, double& bound) {
  const std::string_view activation = attribute(call, "activation").string;
  if (activation == "gelu") {
    bound = 1.2 * bound + 2e-6 * std::fabs(value);
    value *= 0.5 * (1 + std::erf(value / std::sqrt(2.0)));
  } else if (activation == "clamp") {
    value = std::clamp(value, number(call, "clamp_min"), number(call, "clamp_max"));
  }
}

inline double table_entry(const ak_tensor& table, int64_t channel, double key) {
  const auto entry = static_cast<int64_t>(key);
  if (table.rank == 1) return read_element(table, {entry});
  return read_element(table, {table.shape[0] == 1 ? 0 : channel, entry});
}

}  // namespace autokernel::reference
