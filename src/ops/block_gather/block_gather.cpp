#include "schemas/block_gather.h"
#include "src/ops/block_gather/reference.h"
#include "src/ops/shared/blocks.h"

namespace autokernel::ops {
namespace {

struct BlockGather : schema::block_gather::Declaration {
  using Operand = schema::block_gather::Operand;

  static constexpr auto reference = reference::block_gather;

  static Tensor infer(const ak_op_call& call) {
    const Blocks blocks(call, 0, call.attributes[0]);
    const int64_t columns =
        call.attributes[1].integer != 0 ? call.attributes[1].integer : blocks.count * blocks.size;
    blocks.require_depth("columns", columns);
    Shape shape{blocks.rows};
    if (const ak_tensor* indices = call.inputs[Operand::kIndices]) {
      require_type("indices", *indices, {AK_I32, AK_I64});
      if (blocks.rows == 0 && !is_empty(*indices))
        reject("weights has no rows, so no index is valid");
      shape = shape_of(*indices);
    }
    shape.push_back(columns);
    return {nullptr, AK_F32, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Blocks blocks(call, 0, call.attributes[0]);
    const ak_tensor *given = call.inputs[Operand::kIndices], &output = *call.outputs[0];
    if (given != nullptr) require_indices(planner, Operand::kIndices, *given, blocks.rows, "f32");
    const Tensor indices = given != nullptr ? Stream(Operand::kIndices, *given).tensor : output;
    const int last = output.rank - 1;
    for_each_part(
        merged_axes({&indices, &output}, last), 2,
        [&](const std::vector<Axis>& axes, const Offsets& offsets) {
          View rows = View(Operand::kOutput)
                          .dimension(output.shape[last], output.strides[last])
                          .dimensions(axes, 1);
          rows.offset = offsets[1];
          Launch launch{
              "f32",
              {},
              {},
              planner.threads_for(points_in(axes) * static_cast<double>(output.shape[last]), 8e3)};
          blocks.describe(launch);
          launch
              .bind("indices", view_of(given != nullptr ? Operand::kIndices : AK_VIEW_UNUSED, axes,
                                       offsets, 0))
              .bind("output", rows);
          planner.launch({"rows"}, launch.set("has_indices", given != nullptr));
        });
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    samples.add({dense(AK_U8, {11, 3, 16}), dense(AK_F16, {11, 3}), dense(AK_U8, {11, 2}),
                 dense(AK_I64, {2, 5})},
                dense(AK_F32, {2, 5, 90}), {int_attribute("columns", 90)});
    samples.add({dense(AK_U8, {5, 2, 16}), dense(AK_F32, {5, 2})}, dense(AK_F32, {5, 32}),
                {int_attribute("bits", 8)});
  }
};

constexpr ak_op kBlockGather = define_op<BlockGather>(ak_block_gather_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_block_gather_op() { return &autokernel::ops::kBlockGather; }
