#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

// op(operand), broadcast over c's batch axes.
inline Tensor factor(const ak_tensor& operand, bool transposed, const ak_tensor& c) {
  Tensor result = operand;
  if (transposed) result = result.transposed(result.rank - 2, result.rank - 1);
  Shape shape(c.shape, c.shape + c.rank - 2);
  shape.insert(shape.end(), result.shape + result.rank - 2, result.shape + result.rank);
  return broadcast_to(result, shape);
}

// The matrix at `batch`, row by row.
inline std::vector<double> matrix_at(const Tensor& tensor, Index batch) {
  std::vector<double> values;
  for_each_index(tensor.shape + tensor.rank - 2, 2, [&](const Index& at) {
    std::copy_n(at.begin(), 2, batch.begin() + tensor.rank - 2);
    values.push_back(read_element(tensor, batch));
  });
  return values;
}

// Sums the products into `values`, and their magnitudes into `magnitudes`.
inline void multiply(const Tensor& a, const Tensor& b, double* values, double* magnitudes) {
  const int64_t m = a.shape[a.rank - 2];
  const int64_t k = a.shape[a.rank - 1];
  const int64_t n = b.shape[b.rank - 1];
  for_each_index(a.shape, a.rank - 2, [&](const Index& batch) {
    const std::vector<double> left = matrix_at(a, batch);
    const std::vector<double> right = matrix_at(b, batch);
    for (int64_t row = 0; row < m; ++row, values += n, magnitudes += n) {
      for (int64_t step = 0; step < k; ++step) {
        const double scale = left[row * k + step];
        for (int64_t column = 0; column < n; ++column) {
          const double term = scale * right[step * n + column];
          values[column] += term;
          magnitudes[column] += std::fabs(term);
        }
      }
    }
  });
}

inline void gemm(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& c = *call.outputs[0];
  const Tensor a = factor(*call.inputs[0], attribute(call, "transpose_a").integer != 0, c);
  const Tensor b = factor(*call.inputs[1], attribute(call, "transpose_b").integer != 0, c);
  const auto k = static_cast<double>(a.shape[a.rank - 1]);
  const double alpha = k > 0 ? number(call, "alpha") : 0;
  const bool tf32 = b.dtype.bits == 32 && attribute(call, "allow_tf32").integer != 0;
  if (alpha != 0) multiply(a, b, values, bounds);

  std::vector<std::pair<double, Tensor>> addends;
  if (number(call, "beta") != 0) addends.emplace_back(number(call, "beta"), c);
  for (const ak_tensor* addend : {call.inputs[2], call.inputs[3]}) {
    if (addend != nullptr) addends.emplace_back(1, broadcast_to(*addend, shape_of(c)));
  }
  for_each_index(c, [&](const Index& index) {
    const int64_t column = index[c.rank - 1];
    const double gain = alpha * of_channel(call.inputs[4], column, 1);
    double value = gain * *values;
    double magnitude = std::fabs(gain) * *bounds;
    for (const auto& [scale, tensor] : addends) {
      const double term = scale * read_element(tensor, index);
      value += term;
      magnitude += std::fabs(term);
    }
    double bound = (matmul_roundings(k, tf32 || a.dtype.bits == 16) + 8) * kRoundoff * magnitude +
                   (k + 8) * kSmallestNormal;
    if (tf32) bound += 0x1p-9 * std::fabs(gain) * *bounds;  // Both factors are cut to 11 bits.
    activate(call, call.inputs[5], column, value, bound);
    if (c.dtype.bits == 16) {
      const TypeLimits limits = limits_of(c.dtype);  // Subnormals start at about 4 / largest.
      bound += std::ldexp(std::fabs(value) + bound + 4 / limits.largest, -limits.digits);
    }
    *values++ = value;
    *bounds++ = bound;
  });
}

}  // namespace autokernel::reference
