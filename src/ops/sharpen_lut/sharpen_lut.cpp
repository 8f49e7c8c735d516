#include "schemas/sharpen_lut.h"
#include "src/ops/shared/image.h"
#include "src/ops/shared/table.h"
#include "src/ops/sharpen_lut/reference.h"

namespace autokernel::ops {
namespace {

struct SharpenLut : schema::sharpen_lut::Declaration {
  static constexpr auto reference = reference::sharpen_lut;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[0];
    require_type("input", input, {AK_U8, AK_U16});
    require_type("table", *call.inputs[1], {input.dtype});
    check_table_shape(*call.inputs[1], input, image_channels(input, call.attributes[0]));
    return {nullptr, input.dtype, shape_of(input)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ImageRows rows(call, 2);
    const ak_tensor& table = *call.inputs[1];
    const View tables = table_entries(1, table)
                            .dimension(rows.step, channel_stride(table))
                            .dimension(rows.planes, channel_stride(table));
    rows.launch(planner, {rows.input, tables, rows.output});
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_U8, AK_U16}) {
      const int64_t entries = int64_t{1} << type.bits;
      for (const Tensor& image : image_samples(type)) {
        samples.add({image, Samples::dense(type, {entries})}, image);
        samples.add({image, Samples::dense(type, {image.shape[image.rank - 1], entries})}, image);
      }
    }
  }
};

constexpr ak_op kSharpenLut = define_op<SharpenLut>(ak_sharpen_lut_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_sharpen_lut_op() { return &autokernel::ops::kSharpenLut; }

ak_status ak_sharpen_lut(ak_context* context, const ak_tensor* input, const ak_tensor* table,
                         const ak_tensor* output, ak_image_axes axes, ak_report* report) {
  return autokernel::call_op(context, ak_sharpen_lut_op(), {input, table}, output,
                             {autokernel::ops::axes_attribute(axes)}, report);
}
