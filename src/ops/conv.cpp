#include "src/ops/activation.h"
#include "src/ops/conv_problem.h"
#include "src/reference/references.h"

extern "C" const ak_kernel_list ak_conv_kernels;

namespace autokernel::ops {
namespace {

struct Conv {
  static constexpr const char* name = "conv";
  static constexpr const char* summary =
      "output = activation(input convolved with weights + bias + residual)";
  static constexpr ak_operand inputs[] = {
      {"input", "f32, (batch, channel, height, width)", 0},
      {"weights", "(filter, channel in its group, height, width)", AK_OPERAND_WEIGHTS},
      {"bias", "(filter)", AK_OPERAND_OPTIONAL},
      {"residual", "broadcasts to the output", AK_OPERAND_OPTIONAL | AK_OPERAND_IN_PLACE}};
  static constexpr ak_operand output{"output", "(batch, filter, windows down, windows across)", 0};
  static constexpr ak_attribute_schema attributes[] = {
      AUTOKERNEL_WINDOW_ATTRIBUTES,
      {int_attribute("groups", 1), "how many parts the channels and the filters are in"},
      {string_attribute("activation", "none"), "none, clamp or gelu"},
      {float_attribute("clamp_min", 0), "the clamp's lower bound"},
      {float_attribute("clamp_max", HUGE_VAL), "the clamp's upper bound"},
      {int_attribute("allow_tf32", 0), "nonzero lets tensor cores cut the factors to 11 bits"},
      {int_attribute("allow_f16", 0), "nonzero lets them round the factors to f16"},
      {int_attribute("allow_winograd", 0),
       "nonzero lets a CPU pack 3x3 weights for Winograd's method"}};
  static constexpr auto plan = convolution::plan;
  static constexpr auto pack = convolution::pack;
  static constexpr auto reference = reference::conv;

  static Tensor infer(const ak_op_call& call) {
    return {nullptr, AK_F32, convolution::Problem(call).output_shape};
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    const auto last = channels_last;
    samples.add({dense({2, 3, 9, 11}), dense({19, 3, 3, 2}), dense({19})}, dense({2, 19, 4, 10}),
                {int_attribute("stride_y", 2), int_attribute("dilation_x", 2),
                 int_attribute("pad_left", 1), string_attribute("activation", "gelu")});
    samples.add({last(1, 16, 9, 9), last(136, 8, 3, 3), dense({136}), last(1, 136, 9, 9)},
                last(1, 136, 9, 9),
                {int_attribute("groups", 2), int_attribute("pad_top", 1),
                 int_attribute("pad_left", 1), int_attribute("pad_bottom", 1),
                 int_attribute("pad_right", 1), string_attribute("activation", "clamp")});
    samples.add({last(2, 20, 5, 7), dense({72, 20, 1, 1})}, last(2, 72, 5, 7),
                {int_attribute("allow_tf32", 1)});
    samples.add({last(1, 8, 5, 7), last(24, 8, 2, 2)}, last(1, 24, 4, 6),
                {int_attribute("allow_f16", 1)});
    const auto padded = int_attribute("pad_left", 1), winograd = int_attribute("allow_winograd", 1);
    samples.add({last(1, 12, 7, 6), dense({20, 12, 3, 3})}, last(1, 20, 5, 5), {padded, winograd});
    samples.add({last(1, 316, 4, 2), dense({316, 316, 3, 3})}, last(1, 316, 2, 1),
                {padded, winograd});
    samples.add(
        {last(1, 37, 6, 7), dense({37, 1, 3, 3}), dense({37})}, last(1, 37, 5, 3),
        {int_attribute("groups", 37), int_attribute("stride_x", 2), int_attribute("pad_top", 1)});
  }
};

constexpr ak_op kConv = define_op<Conv>(ak_conv_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_conv_op() { return &autokernel::ops::kConv; }

ak_conv_options ak_conv_defaults() {
  return {sizeof(ak_conv_options),
          {{1, 1}, {1, 1}, {}},
          1,
          AK_ACTIVATION_NONE,
          0,
          HUGE_VALF,
          nullptr,
          nullptr,
          0,
          0,
          0};
}

ak_status ak_conv(ak_context* context, const ak_tensor* input, const ak_tensor* weights,
                  const ak_tensor* output, const ak_conv_options* options, ak_report* report) {
  using namespace autokernel;
  if (options != nullptr && options->struct_size < sizeof(ak_conv_options)) {
    return guarded(
        [] { reject("conv: options has too small a struct_size; see ak_conv_defaults"); });
  }
  const ak_conv_options given = options != nullptr ? *options : ak_conv_defaults();
  return ops::call_with_window(
      context, ak_conv_op(), {input, weights, given.bias, given.residual}, output, report,
      given.window, int_attribute("groups", given.groups),
      string_attribute("activation", ops::activation_name(given.activation)),
      float_attribute("clamp_min", given.clamp_min), float_attribute("clamp_max", given.clamp_max),
      int_attribute("allow_tf32", given.allow_tf32), int_attribute("allow_f16", given.allow_f16),
      int_attribute("allow_winograd", given.allow_winograd));
}
