#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline void where(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, 3, values, bounds, [](const auto& x) { return Value{x[0] != 0 ? x[1] : x[2]}; });
}

}  // namespace autokernel::reference
