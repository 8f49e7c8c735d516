#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void add(const ak_op_call& call, double* values, double* /*bounds*/) {
  const ak_tensor& z = *call.outputs[0];
  const Tensor x = broadcast_to(*call.inputs[0], shape_of(z));
  const Tensor y = broadcast_to(*call.inputs[1], shape_of(z));
  with_element_type(z.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each_index(z, [&](const Index& index) {
      const double sum = read_element(x, index) + read_element(y, index);
      if constexpr (std::is_integral_v<T>) {
        *values++ = static_cast<T>(static_cast<int64_t>(sum));
      } else {
        *values++ = static_cast<double>(element_from<T>(sum));
      }
    });
  });
}

}  // namespace autokernel::reference
