#include "schemas/conv.h"
#include "src/ops/conv/problem.h"
#include "src/ops/conv/reference.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/epilogue.h"
#include "src/ops/shared/halves.h"

namespace autokernel::ops {
namespace {

struct Conv : schema::conv::Declaration {
  static constexpr auto plan = convolution::plan;
  static constexpr auto pack = convolution::pack;
  static constexpr auto reference = reference::conv;

  static Tensor infer(const ak_op_call& call) { return convolution::Problem(call).output; }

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
    samples.add({last(1, 5, 6, 7), dense({13, 5, 3, 3}), dense({13})}, last(1, 13, 4, 6),
                {int_attribute("pad_left", 1)});
    samples.add({last(1, 8, 5, 7), last(24, 8, 2, 2)}, last(1, 24, 4, 6),
                {int_attribute("allow_f16", 1)});
    samples.add({last(1, 4, 5, 5), dense({64, 4, 2, 2}), {}, {}, dense({64}), dense({64})},
                last(1, 64, 4, 4), {string_attribute("activation", "leaky_relu")});
    for (const char* activation : {"silu", "hard_swish"}) {
      samples.add({last(1, 64, 4, 4), dense({64, 1, 3, 3}), dense({64})}, last(1, 64, 2, 2),
                  {int_attribute("groups", 64), string_attribute("activation", activation)});
    }
    samples.add({last(1, 13, 6, 7), dense({70, 13, 3, 2}), dense({70})}, last(1, 70, 4, 7),
                {int_attribute("pad_left", 1), int_attribute("allow_bf16", 1)});
    for (const DLDataType type : {AK_F16, AK_BF16}) {
      const auto narrow = [&](const Tensor& tensor) { return retyped(tensor, type); };
      samples.add({narrow(last(2, 16, 9, 9)), narrow(last(72, 16, 3, 3))},
                  narrow(last(2, 72, 7, 7)));
      samples.add({narrow(last(1, 8, 5, 6)), narrow(last(35, 8, 3, 3))}, narrow(last(1, 35, 3, 4)));
      samples.add({narrow(last(1, 24, 6, 7)), narrow(dense({24, 1, 3, 3}))},
                  narrow(last(1, 24, 4, 5)), {int_attribute("groups", 24)});
      Tensor side_by_side = narrow(dense({24, 4, 3, 3}));
      std::copy_n(Index{1, 216, 72, 24}.begin(), 4, side_by_side.strides);
      samples.add({narrow(last(2, 12, 6, 9)), side_by_side}, narrow(last(2, 24, 4, 8)),
                  {int_attribute("groups", 3), int_attribute("pad_left", 1)});
      Tensor taps = narrow(dense({24, 1, 3, 3}));
      taps.strides[0] = 1, taps.strides[2] = 72, taps.strides[3] = 24;
      samples.add({narrow(last(1, 24, 6, 7)), taps}, narrow(last(1, 24, 4, 5)),
                  {int_attribute("groups", 24)});
    }
    const auto padded = int_attribute("pad_left", 1), winograd = int_attribute("allow_winograd", 1);
    samples.add({last(1, 12, 7, 6), dense({36, 12, 3, 3})}, last(1, 36, 5, 5), {padded, winograd});
    samples.add({last(1, 32, 6, 5), dense({24, 32, 3, 3})}, last(1, 24, 4, 4), {padded, winograd});
    samples.add({last(1, 448, 4, 2), dense({220, 448, 3, 3})}, last(1, 220, 2, 1),
                {padded, winograd});
    samples.add({last(1, 316, 4, 2), dense({316, 316, 3, 3})}, last(1, 316, 2, 1),
                {padded, winograd});
    samples.add(
        {last(1, 37, 6, 7), dense({37, 1, 3, 3}), dense({37})}, last(1, 37, 5, 3),
        {int_attribute("groups", 37), int_attribute("stride_x", 2), int_attribute("pad_top", 1)});
  }
};

constexpr ak_op kConv = define_op<WithHalves<Conv, 0, true>>(ak_conv_kernels);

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
          0,
          nullptr,
          nullptr,
          0.01F,
          0};
}

ak_status ak_conv(ak_context* context, const ak_tensor* input, const ak_tensor* weights,
                  const ak_tensor* output, const ak_conv_options* options, ak_report* report) {
  using namespace autokernel;
  return guarded([&] {
    ak_conv_options given = ak_conv_defaults();
    if (options != nullptr)
      given =
          completed(options, "conv: options", AK_SIZE_THROUGH(ak_conv_options, residual), given);
    check(ops::call_with_window(
        context, ak_conv_op(),
        {input, weights, given.bias, given.residual, given.scales, given.slopes}, output, report,
        given.window, int_attribute("groups", given.groups),
        string_attribute("activation", ops::activation_name(given.activation)),
        float_attribute("clamp_min", given.clamp_min),
        float_attribute("clamp_max", given.clamp_max),
        int_attribute("allow_tf32", given.allow_tf32), int_attribute("allow_f16", given.allow_f16),
        int_attribute("allow_winograd", given.allow_winograd),
        float_attribute("slope", given.slope), int_attribute("allow_bf16", given.allow_bf16)));
  });
}
