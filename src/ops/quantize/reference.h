#pragma once

#include "src/ops/shared/reference_points.h"
#include "src/ops/shared/reference_quantized.h"

namespace autokernel::reference {

inline void quantize(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, call.inputs[2] != nullptr ? 3 : 2, values, bounds, [&](const auto& x) {
    // A GPU's division may be a few units off in the last place.
    const double ratio = x[0] / x[1],
                 error = std::isfinite(ratio) ? 8 * kRoundoff * std::fabs(ratio) : 0;
    const Interval steps = Interval::around(ratio, error).in_steps(1, x[2], call.outputs[0]->dtype);
    return Value{(steps.low + steps.high) / 2 + x[2], (steps.high - steps.low) / 2};
  });
}

}  // namespace autokernel::reference
