#include "schemas/compare.h"
#include "src/ops/compare/reference.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

// Each function's outcomes have a bit each for less, equal and greater.
constexpr std::array kFunctions{"less", "equal", "less_equal", "greater", "greater_equal"};
constexpr std::array kOutcomes{1, 2, 3, 4, 6};

struct Compare : schema::compare::Declaration {
  static constexpr auto reference = reference::compare;

  static Tensor infer(const ak_op_call& call) {
    require_type("x", *call.inputs[0], {AK_F32, AK_I32});
    require_type("y", *call.inputs[1], {call.inputs[0]->dtype});
    choice_in(call.attributes[0], kFunctions);
    return {nullptr, AK_BOOL, joint_shape({{"x", call.inputs[0]}, {"y", call.inputs[1]}})};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const int outcomes = kOutcomes[choice_in(call.attributes[0], kFunctions)];
    Launch launch{type_name(call.inputs[0]->dtype)};
    launch.set("if_less", outcomes & 1)
        .set("if_equal", (outcomes >> 1) & 1)
        .set("if_greater", outcomes >> 2);
    launch_pointwise(planner, launch,
                     {{0, *call.inputs[0]}, {1, *call.inputs[1]}, {2, *call.outputs[0]}});
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_F32, AK_I32}) {
      size_t count = 0;
      for (const Tensor& layout : elementwise_samples()) {
        samples.add({retyped(layout, type), Samples::dense(type, shape_of(layout))},
                    retyped(layout, AK_BOOL),
                    {string_attribute("function", kFunctions[count++ % kFunctions.size()])});
      }
    }
  }
};

constexpr ak_op kCompare = define_op<WithHalves<Compare>>(ak_compare_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_compare_op() { return &autokernel::ops::kCompare; }
