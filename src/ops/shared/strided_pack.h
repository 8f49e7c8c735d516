// Packing for a GPU, whose kernels take any strides and are fastest with some.
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

// Plans a copy of `weights` whose axes lie in `order`, from the outermost, and describes it.
inline Tensor pack_strided(Planner& planner, int32_t from, const Tensor& weights, int32_t to,
                           const std::vector<int>& order, bool rounds_to_tf32) {
  Tensor packed(nullptr, weights.dtype, shape_of(weights));
  if (is_empty(weights)) return packed;
  View source(from), destination(to);
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    packed.strides[*axis] = std::exchange(stride, stride * weights.shape[*axis]);
    source.dimension(weights.shape[*axis], weights.strides[*axis]);
    destination.dimension(weights.shape[*axis], packed.strides[*axis]);
  }
  planner.launch({"pack"}, Launch{type_name(weights.dtype), {source, destination}}.set(
                               "rounds", rounds_to_tf32));
  return packed;
}

}  // namespace autokernel::ops
