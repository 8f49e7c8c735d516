#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void gated(const ak_op_call& call, double* values, double* bounds) {
  const std::string_view function = attribute(call, "function").string;
  const Shape shape = shape_of(*call.outputs[0]);
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  for_each_index(*call.outputs[0], [&](const Index& at) {
    const double x = read_element(broadcast_to(*call.inputs[0], shape), at),
                 up = read_element(broadcast_to(*call.inputs[1], shape), at);
    const double opened = function == "silu"   ? x * sigmoid(x)
                          : function == "gelu" ? x * std::erfc(-x / std::sqrt(2.0)) / 2
                          : function == "gelu_tanh"
                              ? x * sigmoid(std::sqrt(8 / M_PI) * (x + 0.044715 * x * x * x))
                          : function == "relu" ? std::max(x, 0.0)
                                               : sigmoid(x);
    *values++ = opened * up;
    *bounds++ = 32 * kRoundoff * std::fabs((function == "sigmoid" ? 1 : x) * up) + kSmallestNormal;
  });
}

}  // namespace autokernel::reference
