#include "src/ops/image.h"
#include "src/ops/table.h"
#include "src/reference/references.h"

extern "C" const ak_kernel_list ak_sharpen_lut_kernels;

namespace autokernel::ops {
namespace {

struct SharpenLut {
  static constexpr const char* name = "sharpen_lut";
  static constexpr const char* summary = "table[sharpen(input)], in one pass";
  static constexpr ak_operand inputs[] = {
      {"input", "u8 or u16 image of 1 to 4 channels", 0},
      {"table", "(entries) or (channels, entries), of the input's type", 0}};
  static constexpr ak_operand output{"output", "of the input's type and shape", 0};
  static constexpr ak_attribute_schema attributes[] = {kAxesAttribute};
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
