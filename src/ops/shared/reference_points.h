// For the references of elementwise ops.
#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

struct Value {
  double exact;
  double bound = 0;
};

inline Value within(double exact, double roundings, double of = 0) {
  return {exact, roundings * kRoundoff * (std::fabs(exact) + std::fabs(of)) + kSmallestNormal};
}

// Gives `formula` each output element's inputs, broadcast.
template <class Formula>
void map_points(const ak_op_call& call, int count, double* values, double* bounds,
                Formula&& formula) {
  std::vector<Tensor> inputs(count);
  for (int i = 0; i < count; ++i)
    inputs[i] = broadcast_to(*call.inputs[i], shape_of(*call.outputs[0]));
  for_each_index(*call.outputs[0], [&](const Index& index) {
    std::array<double, 3> x{};
    for (int i = 0; i < count; ++i) x[i] = read_element(inputs[i], index);
    const Value value = formula(x);
    *values++ = value.exact;
    *bounds++ = value.bound;
  });
}

inline Value unary_of(std::string_view function, double x, double p, double q) {
  const auto clamp = [](double value, double low, double high) {
    return std::min(std::max(value, low), high);
  };
  if (function == "clamp") return within(clamp(x, p, q), 0);
  if (function == "leaky_relu") return within(x < 0 ? x * p : x, 1);
  if (function == "hard_sigmoid") return within(clamp(x * p + q, 0, 1), 4, 1 + std::fabs(q));
  if (function == "affine") return within(x * p + q, 2, std::isfinite(q) ? q : 0);
  if (function == "hard_swish") return within(x * clamp(x / 6 + 0.5, 0, 1), 4, x);
  if (function == "sqrt") return within(std::sqrt(x), 8);
  if (function == "exp") return within(std::exp(x), 8);
  if (function == "erf") return within(std::erf(x), 16);
  if (function == "tanh") return within(std::tanh(x), 32);
  if (function == "sigmoid") return within(1 / (1 + std::exp(-x)), 16);
  if (function == "swish") return within(x / (1 + std::exp(-p * x)), 16, x);
  if (function == "gelu") return within(x * (1 + std::erf(x / std::sqrt(2.0))) / 2, 16, x);
  return within(x * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2, 16, x);
}

inline Value binary_of(std::string_view function, double x, double y) {
  if (function == "multiply") return within(x * y, 1);
  if (function == "subtract") return within(x - y, 1);
  if (function == "divide") return within(x / y, 8);
  if (function == "power") {
    const double exact = std::pow(x, y);
    return within(exact, 16 + 8 * std::min(std::fabs(std::log2(std::fabs(exact))), 200.0));
  }
  if (std::isnan(x) || std::isnan(y)) return {x + y};
  return within(function == "maximum" ? std::max(x, y) : std::min(x, y), 0);
}

}  // namespace autokernel::reference
