#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void lut(const ak_op_call& call, double* values, double* /*bounds*/) {
  const ak_tensor& input = *call.inputs[0];
  const int64_t given = call.attributes[0].integer;
  const int64_t axis = given < 0 ? given + std::max(input.rank, 1) : given;
  for_each_index(input, [&](const Index& index) {
    *values++ = table_entry(*call.inputs[1], index[axis], read_element(input, index));
  });
}

}  // namespace autokernel::reference
