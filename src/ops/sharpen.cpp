#include "src/ops/image.h"
#include "src/reference/references.h"

extern "C" const ak_kernel_list ak_sharpen_kernels;

namespace autokernel::ops {
namespace {

struct Sharpen {
  static constexpr const char* name = "sharpen";
  static constexpr const char* summary = "2 centre - (left + right + up + down) / 4";
  static constexpr ak_operand inputs[] = {{"input", "u8, u16 or f32 image of 1 to 4 channels", 0}};
  static constexpr ak_operand output{"output", "of the input's type and shape", 0};
  static constexpr ak_attribute_schema attributes[] = {kAxesAttribute};
  static constexpr auto reference = reference::sharpen;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[0];
    require_type("input", input, {AK_U8, AK_U16, AK_F32});
    image_channels(input, call.attributes[0]);
    return {nullptr, input.dtype, shape_of(input)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ImageRows rows(call, 1);
    rows.launch(planner, {rows.input, rows.output});
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_U8, AK_U16, AK_F32}) {
      for (const Tensor& image : image_samples(type)) samples.add({image}, image);
    }
  }
};

constexpr ak_op kSharpen = define_op<Sharpen>(ak_sharpen_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_sharpen_op() { return &autokernel::ops::kSharpen; }

ak_status ak_sharpen(ak_context* context, const ak_tensor* input, const ak_tensor* output,
                     ak_image_axes axes, ak_report* report) {
  return autokernel::call_op(context, ak_sharpen_op(), {input}, output,
                             {autokernel::ops::axes_attribute(axes)}, report);
}
