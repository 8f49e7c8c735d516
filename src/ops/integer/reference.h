#pragma once

#include "src/ops/shared/reference_integers.h"

namespace autokernel::reference {

// The comparison sees results as doubles, so past 2^53 it sees only their high bits.
inline void integer(const ak_op_call& call, double* values, double* /*bounds*/) {
  const ak_tensor& z = *call.outputs[0];
  const std::string_view function = attribute(call, "function").string;
  const Tensor x = broadcast_to(*call.inputs[0], shape_of(z));
  const Tensor y = broadcast_to(*call.inputs[1], shape_of(z));
  for_each_index(z, [&](const Index& at) {
    *values++ = static_cast<double>(
        wrapped(integer_of(function, integer_at(x, at), integer_at(y, at)), z.dtype));
  });
}

}  // namespace autokernel::reference
