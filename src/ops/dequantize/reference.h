#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline void dequantize(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, call.inputs[2] != nullptr ? 3 : 2, values, bounds,
             [](const auto& x) { return within((x[0] - x[2]) * x[1], 4, x[2] * x[1]); });
}

}  // namespace autokernel::reference
