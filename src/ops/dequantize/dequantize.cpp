#include "schemas/dequantize.h"
#include "src/ops/dequantize/reference.h"
#include "src/ops/shared/scaled.h"

namespace autokernel::ops {
namespace {

struct Dequantize : schema::dequantize::Declaration {
  static constexpr auto reference = reference::dequantize;

  static Tensor infer(const ak_op_call& call) {
    require_type("input", *call.inputs[0], {AK_U8, AK_I8, AK_I32});
    check_scale_and_zero_point(call, call.inputs[0]->dtype);
    return {nullptr, AK_F32, shape_of(*call.inputs[0])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    launch_scaled(call, planner, call.inputs[0]->dtype.bits == 8 ? "u8_f32" : "i32_f32", 0);
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    for (const DLDataType type : {AK_U8, AK_I8, AK_I32}) {
      samples.add({dense(type, {301}), dense(AK_F32, {}), dense(type, {})}, dense(AK_F32, {301}));
      samples.add({dense(type, {3, 70}), dense(AK_F32, {70})}, dense(AK_F32, {3, 70}));
    }
  }
};

constexpr ak_op kDequantize = define_op<Dequantize>(ak_dequantize_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_dequantize_op() { return &autokernel::ops::kDequantize; }
