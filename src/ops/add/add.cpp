#include "schemas/add.h"
#include "src/ops/add/reference.h"
#include "src/ops/shared/elementwise.h"

namespace autokernel::ops {
namespace {

struct Add : schema::add::Declaration {
  static constexpr auto reference = reference::add;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& x = *call.inputs[0];
    const ak_tensor& y = *call.inputs[1];
    require_type("x", x, {AK_F32, AK_F16, AK_BF16, AK_I32, AK_U8});
    require_type("y", y, {x.dtype});
    Shape shape;
    if (!broadcast_shapes(shape_of(x), shape_of(y), shape)) {
      reject("y has shape ", shape_text(y), "; expected one that broadcasts with x's ",
             shape_text(x));
    }
    return {nullptr, x.dtype, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor& z = *call.outputs[0];
    const Shape shape = shape_of(z);
    const Tensor x = broadcast_to(*call.inputs[0], shape);
    const Tensor y = broadcast_to(*call.inputs[1], shape);
    const std::vector<Axis> axes = elementwise_axes({&x, &y, &z}, planner);
    const Launch launch{
        type_name(z.dtype),
        {View(0).dimensions(axes, 0), View(1).dimensions(axes, 1), View(2).dimensions(axes, 2)},
        {}};
    launch_elementwise(planner, launch, axes, {0, 1, 2}, element_bytes(z));
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_F32, AK_F16, AK_BF16, AK_I32, AK_U8}) {
      for (const Tensor& layout : elementwise_samples()) {
        const Tensor view = retyped(layout, type);
        samples.add({view, Samples::dense(type, shape_of(view))}, view);
      }
      const Tensor matrix = Samples::dense(type, {7, 96});
      samples.add({matrix, Samples::dense(type, {7, 1})}, matrix);
      samples.add({Samples::dense(type, {7, 1}), Samples::dense(type, {96})}, matrix);
    }
  }
};

constexpr ak_op kAdd = define_op<Add>(ak_add_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_add_op() { return &autokernel::ops::kAdd; }
