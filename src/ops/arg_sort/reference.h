#pragma once

#include <numeric>

#include "src/ops/shared/reference_integers.h"

namespace autokernel::reference {

inline void arg_sort(const ak_op_call& call, double* values, double* /*bounds*/) {
  const ak_tensor& input = *call.inputs[0];
  const auto axis = static_cast<int>(from_the_front(attribute(call, "axis").integer, input.rank));
  const bool descends = attribute(call, "descending").integer != 0;
  const Tensor dense(nullptr, AK_F32, shape_of(*call.outputs[0]));
  for_each_index(dense.sliced(axis, 0, 1), [&](Index at) {
    Shape order(input.shape[axis]);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t first, int64_t second) {
      Index a = at, b = at;
      a[axis] = descends ? second : first;
      b[axis] = descends ? first : second;
      if (!is_real(input.dtype)) return integer_at(input, a) < integer_at(input, b);
      const double x = read_element(input, a), y = read_element(input, b);
      return x < y || (std::isnan(y) && !std::isnan(x));
    });
    for (int64_t& i = at[axis]; i < dense.shape[axis]; ++i)
      values[offset_of(dense, at)] = static_cast<double>(order[i]);
  });
}

}  // namespace autokernel::reference
