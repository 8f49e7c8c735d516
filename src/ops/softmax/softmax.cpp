#include "schemas/softmax.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/loops.h"
#include "src/ops/softmax/reference.h"

namespace autokernel::ops {
namespace {

struct Softmax : schema::softmax::Declaration {
  static constexpr auto reference = reference::softmax;

  static Tensor infer(const ak_op_call& call) {
    require_type("input", *call.inputs[0], {AK_F32});
    axis_of(call.attributes[0], *call.inputs[0]);
    return {nullptr, AK_F32, shape_of(*call.inputs[0])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    launch_along(planner, {"f32", {}, {}}, {{0, *call.inputs[0]}, {1, *call.outputs[0]}},
                 axis_of(call.attributes[0], *call.inputs[0]));
  }

  static void samples(Samples& samples) {
    for (const Shape& shape : {Shape{1}, Shape{5, 301}, Shape{2, 19, 7}}) {
      const Tensor tensor = Samples::dense(AK_F32, shape);
      samples.add({tensor}, tensor, {int_attribute("axis", tensor.rank / 2)});
    }
  }
};

constexpr ak_op kSoftmax = define_op<WithHalves<Softmax>>(ak_softmax_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_softmax_op() { return &autokernel::ops::kSoftmax; }
