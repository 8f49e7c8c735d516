// Strided copies between the host and a context's device.
#pragma once

#include "runtime/core/tensor_checks.h"

namespace autokernel::runtime {

// The same elements with no gaps: axes keep their order in memory, and broadcast axes stay so.
Tensor compacted(const ak_tensor& tensor);

inline size_t bytes_of(const ak_tensor& tensor) {
  const Reach reach(tensor);
  return reach.end - reach.begin;
}

// Writes only the destination's elements, and allocates only from the context's pool.
void copy_tensor(Context& context, const ak_tensor& source, const ak_tensor& destination);

}  // namespace autokernel::runtime
