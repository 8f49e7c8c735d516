#include "schemas/integer.h"

#include "src/ops/integer/reference.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using namespace schema::integer;

struct Integer : Declaration {
  static constexpr auto reference = reference::integer;

  static int function(const ak_op_call& call) {
    return choice_in(call.attributes[kFunction], contract::kInteger);
  }

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor &x = *call.inputs[kX], &y = *call.inputs[kY];
    require_wide_integers("x", x);
    require_type("y", y, {{x.dtype.code, 32, 1}, {x.dtype.code, 64, 1}});
    const DLDataType wider = x.dtype.bits > y.dtype.bits ? x.dtype : y.dtype;
    return {nullptr, function(call) >= contract::kFirstIntegerComparison ? AK_BOOL : wider,
            joint_shape({{"x", &x}, {"y", &y}})};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor &x = *call.inputs[kX], &y = *call.inputs[kY], &z = *call.outputs[0];
    const int x_high = words_in(x.dtype) - 1, y_high = words_in(y.dtype) - 1;
    Launch launch{z.dtype.bits == 8 ? "i32_u8" : "i32"};
    launch.set("x_is_wide", x_high).set("x_is_signed", x.dtype.code == kDLInt);
    launch.set("y_is_wide", y_high).set("y_is_signed", y.dtype.code == kDLInt);
    launch.set("function", function(call));
    for (int word = 0; word < words_in(z.dtype); ++word) {
      launch_pointwise(planner, launch.set("writes_high", word),
                       {{kX, x}, {kX, x, x_high}, {kY, y}, {kY, y, y_high}, {kZ, z, word}});
    }
  }

  static void samples(Samples& samples) {
    for (const char* each : contract::kInteger) {
      const std::string_view function = each;
      const bool compares = function == "equal" || function.find("less") == 0;
      for (const DLDataType type : {AK_I32, AK_I64, dtype_of<uint64_t>()}) {
        samples.add({Samples::dense({type.code, 32, 1}, {3, 70}), Samples::dense(type, {70})},
                    Samples::dense(compares ? AK_BOOL : type, {3, 70}),
                    {string_attribute("function", each)});
      }
    }
  }
};

constexpr ak_op kInteger = define_op<Integer>(ak_integer_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_integer_op() { return &autokernel::ops::kInteger; }
