#pragma once

#include "src/ops/shared/reference_blocks.h"

namespace autokernel::reference {

inline void block_gather(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor* indices = call.inputs[3];
  for_each_index(*call.outputs[0], [&](const Index& at) {
    const int64_t row = indices != nullptr
                            ? checked_index(read_element(*indices, at), call.inputs[0]->shape[0])
                            : at[0];
    *values = block_weight(call, call.inputs, row, at[call.outputs[0]->rank - 1]);
    *bounds++ = kRoundoff * std::fabs(*values++) + kSmallestNormal;
  });
}

}  // namespace autokernel::reference
