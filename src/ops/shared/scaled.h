// What quantize and dequantize share: an input, its scale and its zero point.
#pragma once

#include "src/ops/shared/bytes.h"

namespace autokernel::ops {

inline void check_scale_and_zero_point(const ak_op_call& call, DLDataType stored) {
  addend_for("scale", *call.inputs[1], shape_of(*call.inputs[0]));
  if (call.inputs[2] != nullptr)
    addend_for("zero_point", *call.inputs[2], shape_of(*call.inputs[0]), stored);
}

// `stored` is the place of the operand whose type the zero point has.
inline void launch_scaled(const ak_op_call& call, Planner& planner, const char* types,
                          int32_t stored) {
  const ak_tensor &input = *call.inputs[0], &output = *call.outputs[0];
  const ak_tensor& bytes = stored == 0 ? input : output;
  const bool has_zero_point = call.inputs[2] != nullptr;
  // One element of it stands in for a zero point that is never read.
  const Stream zero = has_zero_point ? Stream(2, *call.inputs[2])
                                     : Stream(stored, Tensor(nullptr, bytes.dtype, {}));
  launch_pointwise(
      planner,
      Launch{types}.set("has_zero_point", has_zero_point).set("flip", flip_of(bytes.dtype)),
      {{0, input}, {1, *call.inputs[1]}, zero, {3, output}});
}

}  // namespace autokernel::ops
