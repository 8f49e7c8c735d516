#include "schemas/gated.h"
#include "src/ops/gated/reference.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/halves.h"

namespace autokernel::ops {
namespace {

struct Gated : schema::gated::Declaration {
  static constexpr auto reference = reference::gated;

  static Tensor infer(const ak_op_call& call) {
    require_type("gate", *call.inputs[0], {AK_F32});
    require_type("up", *call.inputs[1], {AK_F32});
    choice_in(call.attributes[0], contract::kGates);
    return {nullptr, AK_F32, joint_shape({{"gate", call.inputs[0]}, {"up", call.inputs[1]}})};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    launch_pointwise(planner,
                     Launch{"f32"}.set("function", choice_in(call.attributes[0], contract::kGates)),
                     {{0, *call.inputs[0]}, {1, *call.inputs[1]}, {2, *call.outputs[0]}}, 3);
  }

  static void samples(Samples& samples) {
    for (const Tensor& layout : elementwise_samples()) {
      const Tensor view = retyped(layout, AK_F32);
      samples.add({view, Samples::dense(AK_F32, shape_of(view))}, view);
    }
    const Tensor matrix = Samples::dense(AK_F32, {7, 100});
    for (const char* function : contract::kGates)
      samples.add({matrix, matrix}, matrix, {string_attribute("function", function)});
  }
};

constexpr ak_op kGated = define_op<WithHalves<Gated>>(ak_gated_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_gated_op() { return &autokernel::ops::kGated; }
