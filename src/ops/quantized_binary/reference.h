#pragma once

#include "src/ops/shared/reference_quantized.h"

namespace autokernel::reference {

inline void quantized_binary(const ak_op_call& call, double* values, double* bounds) {
  const Shape shape = shape_of(*call.outputs[0]);
  const Tensor a = broadcast_to(*call.inputs[0], shape), b = broadcast_to(*call.inputs[1], shape);
  const bool adds = std::string_view(attribute(call, "function").string) == "add";
  for_each_index(a, [&](const Index& at) {
    const double x = real_value(call, "a", read_element(a, at)),
                 y = real_value(call, "b", read_element(b, at));
    const double error = 8 * kRoundoff * (adds ? std::fabs(x) + std::fabs(y) : std::fabs(x * y));
    const double value =
        std::clamp(adds ? x + y : x * y, number(call, "clamp_min"), number(call, "clamp_max"));
    write_quantized(call, Interval::around(value, error + 2 * kRoundoff * std::fabs(value)), values,
                    bounds);
  });
}

}  // namespace autokernel::reference
