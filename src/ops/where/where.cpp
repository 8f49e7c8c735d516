#include "schemas/where.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/loops.h"
#include "src/ops/where/reference.h"

namespace autokernel::ops {
namespace {

struct Where : schema::where::Declaration {
  static constexpr auto reference = reference::where;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& x = *call.inputs[1];
    require_type("condition", *call.inputs[0], {AK_BOOL, AK_U8});
    if (x.dtype.bits != 32 && x.dtype.bits != 64)
      reject("x has type ", type_name(x.dtype), "; expected 32 or 64 bits");
    require_type("y", *call.inputs[2], {x.dtype});
    return {nullptr, x.dtype,
            joint_shape({{"condition", call.inputs[0]}, {"x", &x}, {"y", call.inputs[2]}})};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    for (int word = 0; word < words_in(call.inputs[1]->dtype); ++word) {
      launch_pointwise(planner, {"i32", {}, {}},
                       {{0, *call.inputs[0]},
                        {1, *call.inputs[1], word},
                        {2, *call.inputs[2], word},
                        {3, *call.outputs[0], word}});
    }
  }

  static void samples(Samples& samples) {
    for (const Tensor& layout : elementwise_samples()) {
      const Tensor view = retyped(layout, AK_F32);
      samples.add({layout, view, Samples::dense(AK_F32, {})}, view);
    }
    const Tensor wide = Samples::dense(AK_I64, {40, 99});
    samples.add({Samples::dense(AK_U8, {40, 99}), wide, wide}, wide);
  }
};

constexpr ak_op kWhere = define_op<Where>(ak_where_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_where_op() { return &autokernel::ops::kWhere; }
