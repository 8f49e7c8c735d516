#include <numeric>

#include "schemas/block_matmul.h"
#include "src/ops/block_matmul/reference.h"
#include "src/ops/shared/blocks.h"
#include "src/ops/shared/epilogue.h"

namespace autokernel::ops {
namespace {

// Packed weights: all the words, then the scales, then the zero points.
class BlockPanels {
 public:
  explicit BlockPanels(const Blocks& blocks)
      : blocks_(blocks),
        panels_(divide_up(blocks.rows, kWidth)),
        words_(blocks.size * blocks.bits / 32) {}

  uint32_t layout() const { return 0xffff0000U + blocks_.bits; }

  Tensor storage() const {
    const int64_t bytes =
        4 * start_of_zeros() + (blocks_.zero_points ? panels_ * blocks_.count : 1) * kWidth;
    if (bytes > AK_MAX_ELEMENTS)
      fail(AK_TOO_LARGE, "weights, padded to whole panels, is past the limit of ", AK_MAX_ELEMENTS,
           " elements");
    Tensor packed(nullptr, AK_U8, {bytes});
    packed.layout = layout();
    return packed;
  }

  // With no zero points, one vector of them serves all blocks.
  void bind(Launch& launch, int32_t place, bool writes) const {
    const bool has_zeros = blocks_.zero_points.has_value();
    const auto by_block = [&](int64_t offset, bool varies) {
      View view(place);
      view.offset = offset;
      return view.dimension(kWidth, 1)
          .dimension(varies || !writes ? blocks_.count : 1, varies ? kWidth : 0)
          .dimension(varies || !writes ? panels_ : 1, varies ? kWidth * blocks_.count : 0);
    };
    launch
        .bind("words", View(place)
                           .dimension(kWidth, 1)
                           .dimension(words_, kWidth)
                           .dimension(blocks_.count, kWidth * words_)
                           .dimension(panels_, kWidth * words_ * blocks_.count))
        .bind("steps", by_block(panels_ * blocks_.count * words_ * kWidth, true))
        .bind("zeros", by_block(4 * start_of_zeros(), has_zeros));
  }

  void pack(Planner& planner, int32_t place) const {
    Launch launch{
        "f32", {}, {}, planner.threads_for(static_cast<double>(storage().shape[0]), 64e3)};
    blocks_.describe(launch);
    bind(launch, place, true);
    launch.prepares = place == AK_VIEW_TEMPORARY;
    planner.launch({"pack"}, launch);
  }

 private:
  static constexpr int64_t kWidth = contract::kPanelWidth;

  int64_t start_of_zeros() const { return panels_ * blocks_.count * (words_ + 1) * kWidth; }

  const Blocks& blocks_;
  int64_t panels_, words_;
};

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

  static void launch_on_cpu(Planner& planner, Launch launch, const Blocks& blocks, int64_t rows,
                            bool allows_int8) {
    constexpr int64_t kTile = contract::kTileColumns, kStrip = contract::kTileRows;
    // Reading a weight costs as much as this many rows.
    constexpr int64_t kFetch = 8;
    const int64_t depth = blocks.count * blocks.size;
    launch.threads = planner.threads_for(
        static_cast<double>((rows + kFetch) * blocks.rows) * static_cast<double>(depth), 600e3);
    // The tasks' input stays in the second-level cache.
    const int64_t most =
        std::clamp<int64_t>((allows_int8 ? 128 << 10 : 96 << 10) / depth, 8 * kStrip, 32 * kStrip);
    int64_t down = divide_up(rows, most);
    while (down < launch.threads && rows / down > blocks.rows * down / launch.threads / 2 &&
           rows / down >= 2 * kStrip)
      ++down;
    const int64_t across = launch.threads / std::gcd<int64_t>(launch.threads, down);
    launch.set("task_rows", divide_up(rows, down))
        .set("task_columns", divide_up(blocks.rows, across * kTile) * kTile);
    std::vector<std::string> variants{"rows", "row"};
    if (rows <= 2) std::swap(variants[0], variants[1]);
    if (allows_int8)
      variants.insert(variants.begin(), {"int8_" + variants[0], "int8_" + variants[1]});
    for (const std::string& variant : variants) {
      if (planner.try_launch(concat(variant, blocks.bits).c_str(), launch)) return;
    }
    Planner::give_up();
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Blocks blocks = blocks_of(call);
    const BlockPanels panels(blocks);
    const Tensor input = *call.inputs[Operand::kInput], output = *call.outputs[0];
    const Epilogue epilogue = epilogue_of(call, output);
    const Tensor residual = epilogue.residual.value_or(output);
    const int last = output.rank - 1;
    const bool is_packed = blocks.weights.layout >= AK_LAYOUT_FIRST_OP_DEFINED;
    if (planner.on_cpu() && !is_packed) panels.pack(planner, AK_VIEW_TEMPORARY);
    std::vector<Axis> all = merged_axes({&input, &residual, &output}, last);
    std::stable_sort(all.begin(), all.end(),
                     [](const Axis& a, const Axis& b) { return a.extent > b.extent; });
    for_each_part(all, 1, [&](const std::vector<Axis>& rows, const Offsets& offsets) {
      const auto view = [&](int32_t place, const Tensor& tensor, size_t which) {
        View matrix =
            View(place).dimension(tensor.shape[last], tensor.strides[last]).dimensions(rows, which);
        matrix.offset = offsets[which];
        return matrix;
      };
      Launch launch{"f32"};
      epilogue.describe(launch, output, [&](int32_t operand, const Tensor& vector) {
        return View(operand == Epilogue::kBias ? Operand::kBias : AK_VIEW_UNUSED)
            .dimension(blocks.rows, vector.strides[last]);
      });
      launch.bind("input", view(Operand::kInput, input, 0))
          .bind("residual",
                view(epilogue.residual ? Operand::kResidual : Operand::kOutput, residual, 1))
          .set("depth", input.shape[last])
          .set("has_zero_points", blocks.zero_points.has_value());
      planner.on_cpu()
          ? panels.bind(launch, is_packed ? Operand::kWeights : AK_VIEW_TEMPORARY, false)
          : blocks.describe(launch);
      launch.bind("output", view(Operand::kOutput, output, 2));
      if (!planner.on_cpu()) return planner.launch({"plain"}, launch);
      launch_on_cpu(planner, launch, blocks, rows[0].extent,
                    call.attributes[Attribute::kAllowInt8].integer != 0);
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
    for (const int bits : {4, 8}) {
      const auto width = int_attribute("bits", bits);
      samples.add({dense(AK_F32, {7, 90}), dense(AK_U8, {70, 3, 4 * bits}), dense(AK_F16, {70, 3}),
                   dense(AK_U8, {70, bits == 4 ? 2 : 3}), dense(AK_F32, {70})},
                  dense(AK_F32, {7, 70}), {width, int_attribute("allow_int8", 1)});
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

constexpr ak_op kBlockMatmul = define_op<BlockMatmul>(ak_block_matmul_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_block_matmul_op() { return &autokernel::ops::kBlockMatmul; }
