#pragma once

#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline Value converted(double x, DLDataType type) {
  if (same_type(type, AK_BOOL)) return {x != 0 ? 1.0 : 0.0};
  if (same_type(type, AK_F32)) return within(x, 1);
  if (is_real(type)) {
    return {with_element_type(
        type, [x](auto zero) { return static_cast<double>(element_from<decltype(zero)>(x)); })};
  }
  const double limit = std::ldexp(1, type.bits - (type.code == kDLInt ? 1 : 0));
  return {std::isnan(x) ? 0
                        : std::clamp(std::trunc(x), type.code == kDLInt ? -limit : 0, limit - 1)};
}

inline void cast(const ak_op_call& call, double* values, double* bounds) {
  const bool nan_is_lowest = std::string_view(attribute(call, "nan").string) == "lowest" &&
                             call.outputs[0]->dtype.code == kDLInt;
  const bool from_bool = same_type(call.inputs[0]->dtype, AK_BOOL);
  map_points(call, 1, values, bounds, [&](const auto& x) {
    if (std::isnan(x[0]) && nan_is_lowest) return converted(-HUGE_VAL, call.outputs[0]->dtype);
    return converted(x[0], from_bool ? AK_BOOL : call.outputs[0]->dtype);
  });
}

}  // namespace autokernel::reference
