#include "schemas/quantized_conv.h"
#include "src/ops/quantized_conv/problem.h"
#include "src/ops/quantized_conv/reference.h"

namespace autokernel::ops {
namespace {

struct QuantizedConv : schema::quantized_conv::Declaration {
  static constexpr auto plan = quantized::plan_conv;
  static constexpr auto pack = quantized::pack_filters;
  static constexpr auto reference = reference::quantized_conv;

  static Tensor infer(const ak_op_call& call) {
    return quantized::ConvProblem(call).epilogue.output;
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    const auto last = [](DLDataType type, int64_t channels, int64_t height, int64_t width) {
      return retyped(channels_last(1, channels, height, width), type);
    };
    const Tensor one = dense(AK_F32, {}), zero = dense(AK_U8, {});
    const auto top = int_attribute("pad_top", 1), left = int_attribute("pad_left", 1);
    const auto bytes = string_attribute("to", "u8"), step = float_attribute("output_scale", 300);
    const auto middle = int_attribute("output_zero_point", 120);
    samples.add({dense(AK_I8, {2, 3, 9, 20}),
                 dense(AK_U8, {19, 3, 3, 2}),
                 {},
                 dense(AK_I8, {}),
                 {},
                 dense(AK_U8, {19})},
                dense(AK_I32, {2, 19, 4, 19}),
                {int_attribute("stride_y", 2), int_attribute("dilation_x", 2), left,
                 string_attribute("to", "i32")});
    samples.add({last(AK_U8, 16, 9, 9),
                 dense(AK_I8, {80, 8, 3, 3}),
                 one,
                 zero,
                 dense(AK_F32, {80}),
                 {},
                 dense(AK_F32, {80})},
                last(AK_U8, 80, 8, 8),
                {int_attribute("groups", 2), top, left, bytes, step, middle});
    for (const DLDataType type : {AK_U8, AK_F32}) {
      const std::string to = type_name(type);
      samples.add(
          {last(AK_U8, 41, 6, 7), dense(AK_I8, {41, 1, 3, 3}), one, zero, dense(AK_F32, {41})},
          last(type, 41, 5, 3),
          {int_attribute("groups", 41), int_attribute("stride_x", 2), top,
           string_attribute("to", to.c_str()), step, middle});
    }
  }
};

constexpr ak_op kQuantizedConv = define_op<QuantizedConv>(ak_quantized_conv_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_quantized_conv_op() { return &autokernel::ops::kQuantizedConv; }
