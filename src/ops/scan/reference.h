#pragma once

#include "src/ops/shared/reference_integers.h"

namespace autokernel::reference {

inline void scan(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& input = *call.inputs[0];
  const std::string_view function = attribute(call, "function").string;
  const auto axis = static_cast<int>(from_the_front(attribute(call, "axis").integer, input.rank));
  const Tensor dense(nullptr, AK_F32, shape_of(input));
  for_each_index(dense.sliced(axis, 0, 1), [&](Index at) {
    Integer whole = 0;
    double real = function == "sum" ? 0 : 1, magnitudes = 0;
    for (int64_t& i = at[axis]; i < input.shape[axis]; ++i) {
      const int64_t place = offset_of(dense, at);
      if (!is_real(input.dtype)) {
        const Integer x = integer_at(input, at);
        whole = i == 0 ? x : wrapped(integer_of(function, whole, x), input.dtype);
        values[place] = static_cast<double>(whole);
        continue;
      }
      const double x = read_element(input, at);
      values[place] = real = function == "sum" ? real + x : real * x;
      magnitudes = function == "sum" ? magnitudes + std::fabs(x) : std::fabs(real);
      bounds[place] = static_cast<double>(i + 1) * (kRoundoff * magnitudes + kSmallestNormal);
    }
  });
}

}  // namespace autokernel::reference
