#include "generators/choices.h"
#include "src/ops/elementwise.h"
#include "src/ops/loops.h"
#include "src/reference/references.h"

extern "C" const ak_kernel_list ak_unary_kernels;

namespace autokernel::ops {
namespace {

struct Unary {
  static constexpr const char* name = "unary";
  static constexpr const char* summary = "output = function(input)";
  static constexpr ak_operand inputs[] = {{"input", "f32", AK_OPERAND_IN_PLACE}};
  static constexpr ak_operand output{"output", "like the input", 0};
  static constexpr ak_attribute_schema attributes[] = {
      {string_attribute("function", "clamp"),
       "clamp, leaky_relu, hard_sigmoid, hard_swish, sqrt, exp, erf, tanh, sigmoid, gelu, "
       "gelu_tanh or swish"},
      {float_attribute("p", 0),
       "clamp's lower bound; leaky_relu's, hard_sigmoid's and swish's slope"},
      {float_attribute("q", HUGE_VAL), "clamp's upper bound; hard_sigmoid's offset"}};
  static constexpr auto reference = reference::unary;

  static std::vector<ak_scalar> scalars(const ak_op_call& call) {
    return {scalar(choice_in(call.attributes[0], choices::kUnary)),
            scalar(number_of(call.attributes[1])), scalar(number_of(call.attributes[2]))};
  }

  static Tensor infer(const ak_op_call& call) {
    require_type("input", *call.inputs[0], {AK_F32});
    scalars(call);
    return {nullptr, AK_F32, shape_of(*call.inputs[0])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    launch_pointwise(planner, {"f32", {}, scalars(call)},
                     {{0, *call.inputs[0]}, {1, *call.outputs[0]}}, 2);
  }

  static void samples(Samples& samples) {
    for (const Tensor& layout : elementwise_samples()) {
      const Tensor view = retyped(layout, AK_F32);
      samples.add({view}, view);
    }
    const Tensor matrix = Samples::dense(AK_F32, {7, 100});
    for (const char* function : choices::kUnary) {
      samples.add({matrix}, matrix,
                  {string_attribute("function", function), float_attribute("p", 0.25),
                   float_attribute("q", 0.5)});
    }
  }
};

constexpr ak_op kUnary = define_op<Unary>(ak_unary_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_unary_op() { return &autokernel::ops::kUnary; }

ak_status ak_unary(ak_context* context, const char* function, const ak_tensor* input,
                   const ak_tensor* output, float p, float q, ak_report* report) {
  using namespace autokernel;
  return call_op(
      context, ak_unary_op(), {input}, output,
      {string_attribute("function", function), float_attribute("p", p), float_attribute("q", q)},
      report);
}
