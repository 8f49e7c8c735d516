#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline void batch_norm(const ak_op_call& call, double* values, double* bounds) {
  for_each_index(*call.outputs[0], [&](const Index& index) {
    const auto of_channel = [&](int input) {
      return read_element(*call.inputs[input], {index[1]});
    };
    const double term = (read_element(*call.inputs[0], index) - of_channel(3)) /
                        std::sqrt(of_channel(4) + number(call, "epsilon")) * of_channel(1);
    const Value value = within(term + of_channel(2), 24, term);
    *values++ = value.exact;
    *bounds++ = value.bound;
  });
}

}  // namespace autokernel::reference
