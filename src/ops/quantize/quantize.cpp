#include "schemas/quantize.h"
#include "src/ops/quantize/reference.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/scaled.h"

namespace autokernel::ops {
namespace {

struct Quantize : schema::quantize::Declaration {
  static constexpr auto reference = reference::quantize;

  static Tensor infer(const ak_op_call& call) {
    require_type("input", *call.inputs[0], {AK_F32});
    DLDataType type = choice_of(call.attributes[0], {"u8", "i8"}) == 0 ? AK_U8 : AK_I8;
    if (const ak_tensor* zero_point = call.inputs[2]) {
      require_type("zero_point", *zero_point, {AK_U8, AK_I8});
      type = zero_point->dtype;
    }
    check_scale_and_zero_point(call, type);
    return {nullptr, type, shape_of(*call.inputs[0])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    launch_scaled(call, planner, "f32_u8", 3);
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    samples.add({dense(AK_F32, {301}), dense(AK_F32, {}), dense(AK_U8, {})}, dense(AK_U8, {301}));
    samples.add({dense(AK_F32, {3, 70}), dense(AK_F32, {70}), dense(AK_I8, {70})},
                dense(AK_I8, {3, 70}));
    samples.add({dense(AK_F32, {7, 5}).transposed(0, 1), dense(AK_F32, {5, 1})},
                dense(AK_U8, {5, 7}));
  }
};

constexpr ak_op kQuantize = define_op<WithHalves<Quantize>>(ak_quantize_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_quantize_op() { return &autokernel::ops::kQuantize; }
