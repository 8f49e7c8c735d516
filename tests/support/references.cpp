#include "tests/support/references.h"

namespace autokernel::testing {

double broadcast_at(const Operand& operand, const Index& index, int rank) {
  Index own{};
  for (int axis = 0; axis < operand.view.rank; ++axis) {
    own[axis] = operand.view.shape[axis] == 1 ? 0 : index[axis + rank - operand.view.rank];
  }
  return operand.at(own);
}

Reference sum_of(const Operand& x, const Operand& y, int rank) {
  return [x, y, rank](const Index& index) -> Expected {
    const double a = broadcast_at(x, index, rank);
    const double b = broadcast_at(y, index, rank);
    const DLDataType type = x.view.dtype;
    if (same_type(type, AK_F32)) return {static_cast<float>(a) + static_cast<float>(b)};
    if (same_type(type, AK_F16)) return {rounded_to_half(a + b)};
    if (same_type(type, AK_BF16)) return {rounded_to_bf16(a + b)};
    const double range = std::ldexp(1, type.bits);
    const double lowest = type.code == kDLInt ? -range / 2 : 0;
    return {a + b - range * std::floor((a + b - lowest) / range)};
  };
}

Reference looked_up(const Operand& input, const Operand& table, int channel_axis) {
  return [input, table, channel_axis](const Index& index) -> Expected {
    return {broadcast_at(table, {index[channel_axis], static_cast<int64_t>(input.at(index))}, 2)};
  };
}

Reference sharpened(const Operand& image, int row_axis) {
  return [image, row_axis](const Index& index) -> Expected {
    const auto neighbour = [&](int axis, int step) {
      Index other = index;
      if (index[axis] + step >= 0 && index[axis] + step < image.view.shape[axis])
        other[axis] += step;
      return image.at(other);
    };
    const double around = neighbour(row_axis, -1) + neighbour(row_axis, 1) +
                          neighbour(row_axis + 1, -1) + neighbour(row_axis + 1, 1);
    // The tests' floats are at most 1, so the terms' magnitudes sum to at most 3.
    if (image.view.dtype.code == kDLFloat)
      return {2 * image.at(index) - around / 4, 4 * 3 * 0x1p-24};
    const int64_t value =
        2 * static_cast<int64_t>(image.at(index)) - (static_cast<int64_t>(around) >> 2);
    return {static_cast<double>(std::clamp<int64_t>(value, 0, (1 << image.view.dtype.bits) - 1))};
  };
}

Expected activated(std::string_view activation, const Expected& sum, double slope) {
  const double x = sum.value;
  const double tolerance = 1.5 * sum.tolerance + (std::isfinite(x) ? 2e-6 * std::fabs(x) : 0);
  if (activation == "gelu") return {x * std::erfc(-x * M_SQRT1_2) / 2, tolerance};
  if (activation == "gelu_tanh")
    return {x * (1 + std::tanh(std::sqrt(M_2_PI) * (x + 0.044715 * x * x * x))) / 2, tolerance};
  if (activation == "quick_gelu") return {x / (1 + std::exp(-1.702 * x)), tolerance};
  if (activation == "silu") return {x / (1 + std::exp(-x)), tolerance};
  if (activation == "hard_swish") return {x * std::clamp(x + 3, 0.0, 6.0) / 6, tolerance};
  return activation == "leaky_relu" ? Expected{x < 0 ? slope * x : x, tolerance} : sum;
}

Call Product::call() const {
  return {ak_gemm_op(),
          {a, b, bias, residual, scales, slopes},
          c,
          {int_attribute("transpose_a", transpose_a ? 1 : 0),
           int_attribute("transpose_b", transpose_b ? 1 : 0), float_attribute("alpha", alpha),
           float_attribute("beta", beta), string_attribute("activation", activation),
           float_attribute("clamp_min", low), float_attribute("clamp_max", high),
           string_attribute("c_type", same_type(a.view.dtype, c.view.dtype) ? "" : "f32"),
           int_attribute("allow_tf32", allow_tf32 ? 1 : 0)},
          packed};
}

Expected Product::operator()(const Index& index) const {
  const int rank = c.view.rank;
  const int64_t depth = a.view.shape[a.view.rank - (transpose_a ? 2 : 1)];
  const auto element = [&](const Operand& matrix, bool transposed, int64_t row, int64_t column) {
    Index at = index;
    at[rank - 2] = transposed ? column : row;
    at[rank - 1] = transposed ? row : column;
    return broadcast_at(matrix, at, rank);
  };
  double sum = 0;
  double magnitude = 0;
  const auto add = [&](double term) {
    sum += term;
    magnitude += std::fabs(term);
  };
  for (int64_t k = 0; k < depth && alpha != 0; ++k) {
    add(alpha * (scales ? scales->at({index[rank - 1]}) : 1) *
        element(a, transpose_a, index[rank - 2], k) * element(b, transpose_b, k, index[rank - 1]));
  }
  if (beta != 0) add(beta * c.at(index));
  if (bias) add(broadcast_at(*bias, index, rank));
  if (residual) add(broadcast_at(*residual, index, rank));

  // Tighter than the documented worst case, which would hide a dropped term in a long sum.
  double tolerance =
      (std::sqrt(depth) + 8) * 0x1p-24 * (std::isfinite(magnitude) ? magnitude : 0) + 1e-37;
  const Expected ended =
      activated(activation, {sum, tolerance}, slopes ? slopes->at({index[rank - 1]}) : 0.01F);
  std::tie(sum, tolerance) = std::pair(ended.value, ended.tolerance);
  if (std::string_view(activation) == "clamp" && !std::isnan(sum)) {
    sum = std::fmin(std::fmax(sum, low), high);
  }
  if (same_type(c.view.dtype, AK_BF16)) tolerance += 0x1p-8 * (std::fabs(sum) + tolerance);
  if (same_type(c.view.dtype, AK_F16))
    tolerance += 0x1p-11 * (std::fabs(sum) + tolerance) + 0x1p-25;
  return {sum, tolerance};
}

void Product::use_tf32() {
  allow_tf32 = true;
  for (const Operand* factor : {&a, &b}) {
    for_each_index(factor->view,
                   [&](const Index& at) { factor->set(at, rounded_to_bf16(factor->at(at))); });
  }
}

Product plain_product(DLDataType type, int64_t m, int64_t n, int64_t k, Random& random) {
  return {Operand(type, {m, k}, Layout::kDense, random).fill(random),
          Operand(type, {k, n}, Layout::kDense, random).fill(random),
          Operand(type, {m, n}, Layout::kDense, random)};
}

}  // namespace autokernel::testing
