#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline void compare(const ak_op_call& call, double* values, double* bounds) {
  const std::string_view function = attribute(call, "function").string;
  map_points(call, 2, values, bounds, [&](const auto& x) {
    const char* outcome = x[0] < x[1]    ? "less"
                          : x[0] > x[1]  ? "greater"
                          : x[0] == x[1] ? "equal"
                                         : "none";
    return Value{function.find(outcome) != std::string_view::npos ? 1.0 : 0.0};
  });
}

}  // namespace autokernel::reference
