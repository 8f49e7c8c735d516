#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void scatter_rows(const ak_op_call& call, double* values, double* /*bounds*/) {
  const ak_tensor &rows = *call.inputs[0], &cache = *call.outputs[0];
  const int axis = rows.rank - 2;
  const Tensor positions = broadcast_to(*call.inputs[1], {rows.shape, rows.shape + axis + 1});
  const Tensor dense(nullptr, AK_F32, shape_of(cache));
  for_each_index(cache,
                 [&](const Index& at) { values[offset_of(dense, at)] = read_element(cache, at); });
  for_each_index(rows, [&](const Index& at) {
    float stored = 0;
    const Tensor rounded(&stored, cache.dtype, {});
    write_element(rounded, {}, read_element(rows, at));
    Index place = at;
    place[axis] = checked_index(read_element(positions, at), cache.shape[axis]);
    values[offset_of(dense, place)] = read_element(rounded, {});
  });
}

}  // namespace autokernel::reference
