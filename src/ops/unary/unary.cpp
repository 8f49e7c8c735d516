#include "schemas/unary.h"
#include "schedules/contract.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/loops.h"
#include "src/ops/unary/reference.h"

namespace autokernel::ops {
namespace {

struct Unary : schema::unary::Declaration {
  static constexpr auto reference = reference::unary;

  static Launch launch_for(const ak_op_call& call) {
    return Launch{"f32"}
        .set("function", choice_in(call.attributes[0], contract::kUnary))
        .set("p", number_of(call.attributes[1]))
        .set("q", number_of(call.attributes[2]));
  }

  static Tensor infer(const ak_op_call& call) {
    require_type("input", *call.inputs[0], {AK_F32});
    launch_for(call);
    return {nullptr, AK_F32, shape_of(*call.inputs[0])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    launch_pointwise(planner, launch_for(call), {{0, *call.inputs[0]}, {1, *call.outputs[0]}}, 2);
  }

  static void samples(Samples& samples) {
    for (const Tensor& layout : elementwise_samples()) {
      const Tensor view = retyped(layout, AK_F32);
      samples.add({view}, view);
    }
    const Tensor matrix = Samples::dense(AK_F32, {7, 100});
    for (const char* function : contract::kUnary) {
      samples.add({matrix}, matrix,
                  {string_attribute("function", function), float_attribute("p", 0.25),
                   float_attribute("q", 0.5)});
    }
  }
};

constexpr ak_op kUnary = define_op<WithHalves<Unary>>(ak_unary_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_unary_op() { return &autokernel::ops::kUnary; }
