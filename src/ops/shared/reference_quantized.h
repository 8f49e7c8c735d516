// For the references of quantised ops.
#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

// The values that a result may have. Near a tie, roundings before it may decide either way.
struct Interval {
  static Interval around(double value, double error) { return {value - error, value + error}; }

  // Quantised to `type`, in steps from the zero point.
  Interval in_steps(double scale, double zero_point, DLDataType type) const {
    const double least = (type.code == kDLInt ? -128 : 0) - zero_point;
    const auto step = [&](double value) {
      return std::isnan(value) ? least
                               : std::clamp(std::nearbyint(value / scale), least, least + 255);
    };
    return {std::min(step(low), step(high)), std::max(step(low), step(high))};
  }

  void write(double offset, double*& values, double*& bounds) const {
    *values++ = (low + high) / 2 + offset;
    *bounds++ = (high - low) / 2;
  }

  double low, high;
};

// A byte's value, by the attributes `name`_scale and `name`_zero_point.
inline double real_value(const ak_op_call& call, const std::string& name, double byte) {
  return (byte - static_cast<double>(attribute(call, name + "_zero_point").integer)) *
         number(call, name + "_scale");
}

inline void write_quantized(const ak_op_call& call, const Interval& value, double*& values,
                            double*& bounds) {
  const auto zero_point = static_cast<double>(attribute(call, "output_zero_point").integer);
  value.in_steps(number(call, "output_scale"), zero_point, call.outputs[0]->dtype)
      .write(zero_point, values, bounds);
}

// Of a vector that may be absent, or have one element for all.
inline double of_column(const ak_tensor* vector, int64_t column, double otherwise) {
  return vector == nullptr ? otherwise
                           : read_element(*vector, {element_count(*vector) == 1 ? 0 : column});
}

// What quantized_matmul and quantized_conv make of a sum of products, at `at` of the output.
inline void finish_sum(const ak_op_call& call, double sum, const Index& at, int64_t column,
                       double*& values, double*& bounds) {
  const ak_tensor *bias = call.inputs[6], &output = *call.outputs[0];
  const bool has_offset = bias != nullptr && is_real(bias->dtype);
  const auto wrapped = static_cast<int32_t>(
      static_cast<int64_t>(sum + (has_offset ? 0 : of_column(bias, column, 0))));
  if (same_type(output.dtype, AK_I32)) return Interval::around(wrapped, 0).write(0, values, bounds);
  const double scaled =
      wrapped * of_column(call.inputs[2], 0, 1) * of_column(call.inputs[4], column, 1);
  const double offset = has_offset ? of_column(bias, column, 0) : 0;
  double addend = call.inputs[7] != nullptr
                      ? read_element(broadcast_to(*call.inputs[7], shape_of(output)), at)
                      : 0;
  double error = 6 * kRoundoff * (std::fabs(scaled) + std::fabs(offset)) + kSmallestNormal;
  if (is_real(output.dtype)) {
    *values = scaled + offset + addend;
    *bounds = error + 2 * kRoundoff * std::fabs(addend);
    return activate(call, nullptr, column, *values++, *bounds++);
  }
  if (call.inputs[7] != nullptr) addend = real_value(call, "residual", addend);
  Interval value = Interval::around(scaled + offset, error);
  if (const double scale = number(call, "sum_scale"); scale != 0) {
    value = value.in_steps(scale, static_cast<double>(attribute(call, "sum_zero_point").integer),
                           output.dtype);
    value = {value.low * scale, value.high * scale};
  }
  error = 4 * kRoundoff * (std::fabs(value.low) + std::fabs(addend));
  value = {value.low + addend - error, value.high + addend + error};
  if (std::string_view(attribute(call, "activation").string) == "clamp") {
    const double least = number(call, "clamp_min"), most = number(call, "clamp_max");
    value = {std::clamp(value.low, least, most) - error,
             std::clamp(value.high, least, most) + error};
  }
  write_quantized(call, value, values, bounds);
}

}  // namespace autokernel::reference
