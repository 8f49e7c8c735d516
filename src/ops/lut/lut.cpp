#include "schemas/lut.h"
#include "src/ops/lut/reference.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/table.h"

namespace autokernel::ops {
namespace {

struct Lut : schema::lut::Declaration {
  static constexpr auto reference = reference::lut;

  static int channel_axis(const ak_op_call& call) {
    const int64_t axis = call.attributes[0].integer;
    const int rank = std::max(call.inputs[0]->rank, 1);
    if (axis < -rank || axis >= rank) {
      reject("channel_axis is ", axis, "; expected ", -rank, " to ", rank - 1);
    }
    return static_cast<int>(axis < 0 ? axis + rank : axis);
  }

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[0];
    const ak_tensor& table = *call.inputs[1];
    require_type("input", input, {AK_U8, AK_U16});
    if (input.dtype.bits == 8) {
      require_type("table", table, {AK_U8, AK_F32});
    } else {
      require_type("table", table, {AK_U16});
    }
    const int axis = channel_axis(call);
    check_table_shape(table, input, input.rank == 0 ? 1 : input.shape[axis]);
    return {nullptr, table.dtype, shape_of(input)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor& input = *call.inputs[0];
    const ak_tensor& table = *call.inputs[1];
    const ak_tensor& output = *call.outputs[0];
    // Where each element's table starts: this keeps the channel axis from merging with others.
    Tensor rows = broadcast_to(Tensor(), shape_of(input));
    rows.strides[channel_axis(call)] = channel_stride(table);
    std::vector<Axis> axes = elementwise_axes({&input, &rows, &output}, planner);
    // The kernel's table moves only with its first two dimensions.
    const auto channel = std::find_if(axes.begin() + 2, axes.end(),
                                      [](const Axis& axis) { return axis.strides[1] != 0; });
    if (channel != axes.end()) std::rotate(axes.begin() + 1, channel, channel + 1);

    const Launch launch{
        same_type(table.dtype, AK_F32) ? "u8_f32" : type_name(input.dtype),
        {View(0).dimensions(axes, 0), table_entries(1, table).dimensions({axes[0], axes[1]}, 1),
         View(2).dimensions(axes, 2)},
        {}};
    launch_elementwise(planner, launch, axes, {0, 2}, element_bytes(output));
  }

  static void samples(Samples& samples) {
    for (const auto& [from, to] : {std::pair{AK_U8, AK_U8}, {AK_U8, AK_F32}, {AK_U16, AK_U16}}) {
      const int64_t entries = int64_t{1} << from.bits;
      for (const Tensor& layout : elementwise_samples()) {
        samples.add({retyped(layout, from), Samples::dense(to, {entries})}, retyped(layout, to));
      }
      const Tensor tables = Samples::dense(to, {3, entries});
      samples.add({Samples::dense(from, {9, 80, 3}), tables}, Samples::dense(to, {9, 80, 3}));
      samples.add({Samples::dense(from, {3, 9, 80}), tables}, Samples::dense(to, {3, 9, 80}),
                  {int_attribute("channel_axis", 0)});
    }
  }
};

constexpr ak_op kLut = define_op<Lut>(ak_lut_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_lut_op() { return &autokernel::ops::kLut; }
