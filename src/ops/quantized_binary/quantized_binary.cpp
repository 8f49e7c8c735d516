#include "schemas/quantized_binary.h"
#include "src/ops/quantized_binary/reference.h"
#include "src/ops/shared/bytes.h"

namespace autokernel::ops {
namespace {

struct QuantizedBinary : schema::quantized_binary::Declaration {
  using Attribute = schema::quantized_binary::Attribute;

  static constexpr auto reference = reference::quantized_binary;

  static Launch launch_for(const ak_op_call& call) {
    const auto scale_at = [&](Attribute first) {
      return ByteScale(&call.attributes[first], call.inputs[0]->dtype);
    };
    const ByteScale a = scale_at(Attribute::kAScale), b = scale_at(Attribute::kBScale),
                    result = scale_at(Attribute::kOutputScale);
    const bool multiplies =
        choice_of(call.attributes[Attribute::kFunction], {"add", "multiply"}) == 1;
    const float least = number_of(call.attributes[Attribute::kClampMin]),
                most = number_of(call.attributes[Attribute::kClampMax]);
    if (least > most) reject("clamp_min is ", least, "; expected at most clamp_max, ", most);
    Launch launch{"u8"};
    a.describe_input(launch, {"a_flip", "a_zero", "a_ratio"}, a.scale / result.scale);
    b.describe_input(launch, {"b_flip", "b_zero", "b_ratio"},
                     multiplies ? b.scale : b.scale / result.scale);
    result.describe_output(launch, least, most);
    return launch.set("multiplies", multiplies);
  }

  static Tensor infer(const ak_op_call& call) {
    require_type("a", *call.inputs[0], {AK_U8, AK_I8});
    require_type("b", *call.inputs[1], {call.inputs[0]->dtype});
    launch_for(call);
    return {nullptr, call.inputs[0]->dtype,
            joint_shape({{"a", call.inputs[0]}, {"b", call.inputs[1]}})};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    launch_pointwise(planner, launch_for(call),
                     {{0, *call.inputs[0]}, {1, *call.inputs[1]}, {2, *call.outputs[0]}});
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    samples.add({dense(AK_U8, {301}), dense(AK_U8, {301})}, dense(AK_U8, {301}),
                {float_attribute("a_scale", 0.3), int_attribute("b_zero_point", 99),
                 int_attribute("output_zero_point", 40)});
    samples.add({dense(AK_I8, {3, 80}), dense(AK_I8, {3, 1})}, dense(AK_I8, {3, 80}),
                {string_attribute("function", "multiply"), float_attribute("output_scale", 77),
                 float_attribute("clamp_min", -900)});
  }
};

constexpr ak_op kQuantizedBinary = define_op<QuantizedBinary>(ak_quantized_binary_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_quantized_binary_op() { return &autokernel::ops::kQuantizedBinary; }
