#include "schemas/block_matmul.h"
#include "src/ops/block_matmul/cpu.h"
#include "src/ops/block_matmul/reference.h"
#include "src/ops/block_matmul/tiles.h"
#include "src/ops/shared/epilogue.h"
#include "src/ops/shared/halves.h"

namespace autokernel::ops {
namespace {

struct BlockMatmul : schema::block_matmul::Declaration {
  using Operand = schema::block_matmul::Operand;
  using Attribute = schema::block_matmul::Attribute;

  static constexpr auto reference = reference::block_matmul;

  static Blocks blocks_of(const ak_op_call& call) {
    Blocks blocks(call, Operand::kWeights, call.attributes[Attribute::kBits]);
    const uint32_t layout = blocks.weights.layout;
    const bool is_rearranged = layout >= AK_LAYOUT_FIRST_OP_DEFINED;
    const auto differs = [&](const Tensor& other) {
      return (is_rearranged || other.layout >= AK_LAYOUT_FIRST_OP_DEFINED) &&
             other.layout != layout;
    };
    if ((is_rearranged && layout != BlockPanels(blocks).layout() + (blocks.zero_points ? 1 : 0)) ||
        differs(blocks.scales) || (blocks.zero_points && differs(*blocks.zero_points)))
      reject(
          "weights, scales and zero_points were not packed together by block_matmul with bits = ",
          blocks.bits);
    return blocks;
  }

  static Epilogue epilogue_of(const ak_op_call& call, const Tensor& output) {
    if (const ak_tensor* bias = call.inputs[Operand::kBias];
        bias != nullptr && shape_of(*bias) != Shape{output.shape[output.rank - 1]})
      reject("bias has shape ", shape_text(*bias), "; expected (", output.shape[output.rank - 1],
             ")");
    const std::array<const ak_tensor*, Epilogue::kResult> addends{
        nullptr, nullptr, call.inputs[Operand::kBias], call.inputs[Operand::kResidual]};
    return {{addends.data(), nullptr, nullptr, nullptr},
            &call.attributes[Attribute::kActivation],
            call.attributes[Attribute::kSlope],
            output,
            output.rank - 1};
  }

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[Operand::kInput];
    const Blocks blocks = blocks_of(call);
    require_type("input", input, {AK_F32});
    if (input.rank == 0) reject("input has no axes");
    Shape shape = shape_of(input);
    blocks.require_depth("the input's last extent", std::exchange(shape.back(), blocks.rows));
    const Tensor output(nullptr, AK_F32, shape);
    epilogue_of(call, output);
    return output;
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const int64_t taken = planner.temporary_start();
    const Blocks blocks = blocks_of(call);
    const BlockPanels panels(blocks);
    const Tensor input = *call.inputs[Operand::kInput], output = *call.outputs[0];
    const Epilogue epilogue = epilogue_of(call, output);
    const Tensor residual = epilogue.residual.value_or(output);
    const int last = output.rank - 1;
    const bool is_packed = blocks.weights.layout >= AK_LAYOUT_FIRST_OP_DEFINED;
    if (planner.on_cpu() && !is_packed) panels.pack(planner, AK_VIEW_TEMPORARY, taken);
    const int32_t added = epilogue.residual ? Operand::kResidual : Operand::kOutput;
    for_each_matrix({{Operand::kInput, &input}, {added, &residual}, {Operand::kOutput, &output}},
                    [&](const std::vector<View>& matrices) {
                      Launch launch{"f32"};
                      epilogue.describe(launch, output, [&](int32_t operand, const Tensor& vector) {
                        return View(operand == Epilogue::kBias ? Operand::kBias : AK_VIEW_UNUSED)
                            .dimension(blocks.rows, vector.strides[last]);
                      });
                      launch.bind("input", matrices[0])
                          .bind("residual", matrices[1])
                          .bind("output", matrices[2])
                          .set("depth", input.shape[last])
                          .set("block_parts", blocks.size / contract::kSmallestBlock)
                          .set("has_zero_points", blocks.zero_points.has_value());
                      if (!planner.on_cpu()) {
                        blocks.describe(launch);
                        if (output.dtype.bits == 16 &&
                            launch_in_tiles(planner, launch, blocks, matrices[2].extents[1]))
                          return;
                        return planner.launch({"plain"}, launch);
                      }
                      panels.bind(launch, is_packed ? Operand::kWeights : AK_VIEW_TEMPORARY, false,
                                  is_packed ? 0 : taken);
                      const int64_t used = taken + (is_packed ? 0 : panels.storage().shape[0]);
                      if (call.attributes[Attribute::kAllowInt8].integer == 0 ||
                          !launch_in_int8(planner, launch, blocks, matrices[0], used))
                        launch_in_f32(planner, launch, blocks, matrices[2].extents[1]);
                    });
  }

  static Tensor pack(const ak_op_call& call, Planner& planner) {
    const Blocks blocks = blocks_of(call);
    if (!planner.on_cpu() || is_empty(blocks.weights)) return blocks.weights;
    const BlockPanels panels(blocks);
    panels.pack(planner, Operand::kOutput);
    Tensor storage = panels.storage();
    storage.layout += blocks.zero_points ? 1 : 0;
    return storage;
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    for (const int64_t bits : {4, 8}) {
      const auto width = int_attribute("bits", bits);
      samples.add({dense(AK_F32, {13, 90}), dense(AK_U8, {70, 3, 4 * bits}), dense(AK_F16, {70, 3}),
                   dense(AK_U8, {70, bits == 4 ? 2 : 3}), dense(AK_F32, {70})},
                  dense(AK_F32, {13, 70}), {width, int_attribute("allow_int8", 1)});
      samples.add({dense(AK_F32, {128}),
                   dense(AK_U8, {19, 8, 2 * bits}),
                   dense(AK_F32, {19, 8}),
                   {},
                   {},
                   dense(AK_F32, {19})},
                  dense(AK_F32, {19}), {width, string_attribute("activation", "silu")});
    }
  }
};

// The scales have any type, whatever the input's.
struct AnyBlockMatmul : WithHalves<BlockMatmul, 0, true> {
  static Tensor infer(const ak_op_call& call) {
    return is_narrow(call.inputs[Operand::kInput]) ? WithHalves::infer(call)
                                                   : BlockMatmul::infer(call);
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    is_narrow(call.inputs[Operand::kInput]) ? WithHalves::plan(call, planner)
                                            : BlockMatmul::plan(call, planner);
  }

  static void samples(Samples& samples) {
    BlockMatmul::samples(samples);
    for (const DLDataType type : {AK_F16, AK_BF16}) {
      for (const int64_t bits : {4, 8}) {
        samples.add({Samples::dense(type, {19, 320}), Samples::dense(AK_U8, {72, 10, 4 * bits}),
                     Samples::dense(type, {72, 10})},
                    Samples::dense(type, {19, 72}), {int_attribute("bits", bits)});
      }
    }
  }
};

constexpr ak_op kBlockMatmul = define_op<AnyBlockMatmul>(ak_block_matmul_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_block_matmul_op() { return &autokernel::ops::kBlockMatmul; }
