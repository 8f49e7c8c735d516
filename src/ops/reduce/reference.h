#pragma once

#include "src/ops/shared/reference_rows.h"

namespace autokernel::reference {

inline void reduce(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &input = *call.inputs[0], &output = *call.outputs[0];
  const std::string_view function = attribute(call, "function").string;
  const Tensor places = broadcast_to(Tensor(nullptr, AK_F32, shape_of(output)), shape_of(input));
  const int64_t outputs = element_count(output);
  const bool picks = function == "max" || function == "min";
  const double sign = function == "min" ? -1 : 1;
  std::fill_n(values, outputs, picks ? -HUGE_VAL * sign : 0);
  for_each_index(input, [&](const Index& index) {
    const double x = read_element(input, index);
    const int64_t place = offset_of(places, index);
    values[place] = picks ? sign * larger(sign * values[place], sign * x) : values[place] + x;
    bounds[place] += picks ? 0 : std::fabs(x);
  });
  const double count = static_cast<double>(element_count(input)) / static_cast<double>(outputs);
  for (int64_t i = 0; i < outputs; ++i) {
    const double divisor = function == "mean" ? count : 1;
    values[i] /= divisor;
    bounds[i] =
        (reduction_roundings(count) + 8) * (kRoundoff * bounds[i] / divisor + kSmallestNormal);
  }
}

}  // namespace autokernel::reference
