#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline void strided_copy(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, 1, values, bounds, [](const auto& x) { return Value{x[0]}; });
}

}  // namespace autokernel::reference
