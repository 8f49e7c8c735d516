#pragma once

#include "src/ops/shared/reference_quantized.h"

namespace autokernel::reference {

// Each step is one rounding to f32, so the results are exact.
inline void dynamic_quantize(const ak_op_call& call, int32_t index, double* values,
                             double* bounds) {
  const ak_tensor& input = *call.inputs[0];
  float least = 0, greatest = 0;
  for_each_index(input, [&](const Index& at) {
    least = std::min(least, static_cast<float>(read_element(input, at)));
    greatest = std::max(greatest, static_cast<float>(read_element(input, at)));
  });
  const float scale = least == greatest ? 1 : (greatest - least) / 255;
  const auto steps = [&](double value, double zero_point) {
    return Interval::around(static_cast<float>(value) / scale, 0).in_steps(1, zero_point, AK_U8);
  };
  const double zero_point = steps(-least, 0).low;
  if (index > 0)
    return Interval::around(index == 1 ? scale : zero_point, 0).write(0, values, bounds);
  for_each_index(input, [&](const Index& at) {
    steps(read_element(input, at), zero_point).write(zero_point, values, bounds);
  });
}

}  // namespace autokernel::reference
