#include "schemas/binary.h"
#include "schedules/contract.h"
#include "src/ops/binary/reference.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

struct Binary : schema::binary::Declaration {
  static constexpr auto reference = reference::binary;

  static Tensor infer(const ak_op_call& call) {
    require_type("x", *call.inputs[0], {AK_F32});
    require_type("y", *call.inputs[1], {AK_F32});
    choice_in(call.attributes[0], contract::kBinary);
    return {nullptr, AK_F32, joint_shape({{"x", call.inputs[0]}, {"y", call.inputs[1]}})};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    launch_pointwise(
        planner, Launch{"f32"}.set("function", choice_in(call.attributes[0], contract::kBinary)),
        {{0, *call.inputs[0]}, {1, *call.inputs[1]}, {2, *call.outputs[0]}});
  }

  static void samples(Samples& samples) {
    for (const Tensor& layout : elementwise_samples()) {
      const Tensor view = retyped(layout, AK_F32);
      samples.add({view, Samples::dense(AK_F32, shape_of(view))}, view);
    }
    const Tensor matrix = Samples::dense(AK_F32, {7, 100}), column = Samples::dense(AK_F32, {7, 1});
    for (const char* function : contract::kBinary) {
      samples.add({matrix, column}, matrix, {string_attribute("function", function)});
      samples.add({column, matrix}, matrix, {string_attribute("function", function)});
    }
  }
};

constexpr ak_op kBinary = define_op<WithHalves<Binary>>(ak_binary_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_binary_op() { return &autokernel::ops::kBinary; }
