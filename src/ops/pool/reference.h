#pragma once

#include "src/ops/shared/reference_quantized.h"
#include "src/ops/shared/reference_windows.h"

namespace autokernel::reference {

inline void pool(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& input = *call.inputs[0];
  const auto integer = [&](const char* name) { return attribute(call, name).integer; };
  const bool averages = std::string_view(attribute(call, "function").string) == "average";
  for_each_index(*call.outputs[0], [&](const Index& at) {
    double sum = 0, magnitude = 0, count = 0, largest = -HUGE_VAL;
    for_each_tap(call, at, integer("size_y"), integer("size_x"),
                 [&](int64_t, int64_t, int64_t y, int64_t x) {
                   if (is_inside(input, y, x)) {
                     double value = read_element(input, {at[0], at[1], y, x});
                     if (!is_real(input.dtype)) value = real_value(call, "input", value);
                     sum += value;
                     magnitude += std::fabs(value);
                     if (largest < value || std::isnan(value)) largest = value;
                     ++count;
                   } else if (integer("count_padding") != 0 &&
                              y < input.shape[2] + integer("pad_bottom") &&
                              x < input.shape[3] + integer("pad_right")) {
                     ++count;
                   }
                 });
    const double result = averages ? sum / std::max(count, 1.0) : largest;
    if (!is_real(input.dtype))
      return write_quantized(call, Interval::around(result, 8 * kRoundoff * std::fabs(result)),
                             values, bounds);
    *values++ = result;
    *bounds++ =
        (averages ? (reduction_roundings(count) + 8) * kRoundoff * magnitude / std::max(count, 1.0)
                  : 0) +
        kSmallestNormal;
  });
}

}  // namespace autokernel::reference
