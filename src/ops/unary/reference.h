#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline void unary(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, 1, values, bounds, [&](const auto& x) {
    return unary_of(attribute(call, "function").string, x[0], number(call, "p"), number(call, "q"));
  });
}

}  // namespace autokernel::reference
