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

// The largest relative error of one rounding to f32.
constexpr double kRoundoff = 0x1p-24;

// What a device that flushes subnormals may lose.
constexpr double kSmallestNormal = 0x1p-126;

inline double table_entry(const ak_tensor& table, int64_t channel, double key) {
  const auto entry = static_cast<int64_t>(key);
  if (table.rank == 1) return read_element(table, {entry});
  return read_element(table, {table.shape[0] == 1 ? 0 : channel, entry});
}

}  // namespace autokernel::reference
