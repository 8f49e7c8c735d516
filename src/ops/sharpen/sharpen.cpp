#include "schemas/sharpen.h"
#include "src/ops/shared/image.h"
#include "src/ops/sharpen/reference.h"

namespace autokernel::ops {
namespace {

struct Sharpen : schema::sharpen::Declaration {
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
