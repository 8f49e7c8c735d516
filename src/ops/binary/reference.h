#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline void binary(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, 2, values, bounds, [&](const auto& x) {
    return binary_of(attribute(call, "function").string, x[0], x[1]);
  });
}

}  // namespace autokernel::reference
