#include "schemas/gguf_matmul.h"
#include "src/ops/gguf_matmul/reference.h"
#include "src/ops/shared/block_tasks.h"
#include "src/ops/shared/gguf.h"

namespace autokernel::ops {
namespace {

using namespace schema::gguf_matmul;

constexpr int64_t kMostSingleRows = 2;

// The input in int8, from byte `start` of the temporary on.
View quantized_input(Planner& planner, const GgufWeights& weights, const View& input,
                     int64_t start) {
  const int64_t rows = input.extents[1], run = weights.encoding.run, runs = weights.depth() / run,
                record = run / 4 + contract::kRunFields;
  // Kernels read whole strips, of either height.
  const int64_t padded = rows <= kMostSingleRows
                             ? rows
                             : std::max(rounded_up(rows, contract::kTileRows), rounded_up(rows, 4));
  // An odd number of lines spreads the runs over the cache's sets.
  const int64_t pitch =
      rows <= kMostSingleRows ? rows * record : (divide_up(padded * record, 16) | 1) * 16;
  View records(AK_VIEW_TEMPORARY);
  records.offset = rounded_up(start, contract::kLineBytes) / 4;
  if (records.offset + pitch * runs > AK_MAX_ELEMENTS)
    fail(AK_TOO_LARGE, "input, in int8, is past the limit of ", AK_MAX_ELEMENTS, " elements");
  records.dimension(record, 1).dimension(padded, record).dimension(runs, pitch);
  View elements = input;
  elements.extents[0] = run;
  Launch launch{
      "f32", {}, {}, planner.threads_for(static_cast<double>(rows * weights.depth()), 16e3)};
  launch.prepares = true;
  planner.launch({run == 16 ? "pack_input16" : "pack_input32"},
                 launch.bind("input", elements.dimension(runs, run * input.strides[0]))
                     .bind("records", records)
                     .set("bits", weights.encoding.bits));
  return records;
}

void launch_dots(Planner& planner, Launch& launch, const GgufWeights& weights, int64_t rows) {
  constexpr int64_t kFetchRows = 16, kTile = 32;
  launch.threads = planner.threads_for(
      static_cast<double>((rows + kFetchRows) * weights.columns * weights.depth()), 600e3);
  const auto has = [&](bool one_row) {
    // A task's input stays in the second-level cache.
    const int64_t most = std::clamp<int64_t>((288 << 10) / weights.depth(), 48, 264);
    with_tasks(launch, rows, weights.columns,
               one_row ? TaskCosts{most, 1, contract::kPanelWidth, 8, 1}
                       : TaskCosts{most, contract::kTileRows, kTile, 8, 8});
    return planner.try_launch(concat(weights.encoding.name, one_row ? "_row" : "_rows").c_str(),
                              launch);
  };
  if (!has(rows <= kMostSingleRows) && !has(rows > kMostSingleRows)) Planner::give_up();
}

struct GgufMatmul : Declaration {
  static constexpr auto reference = reference::gguf_matmul;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[kInput];
    const GgufWeights weights(call, kWeights);
    require_type("input", input, {AK_F32});
    Shape shape = shape_of(input);
    if (shape.empty() || std::exchange(shape.back(), weights.columns) != weights.depth())
      reject("input has shape ", shape_text(input), "; expected rows of ", weights.depth());
    if (call.inputs[kBias] != nullptr) addend_for("bias", *call.inputs[kBias], {weights.columns});
    if (call.inputs[kResidual] != nullptr) addend_for("residual", *call.inputs[kResidual], shape);
    return {nullptr, AK_F32, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const GgufWeights weights(call, kWeights);
    const Tensor input = *call.inputs[kInput], output = *call.outputs[0];
    const ak_tensor *bias = call.inputs[kBias], *addend = call.inputs[kResidual];
    const Tensor residual = addend != nullptr ? broadcast_to(*addend, shape_of(output)) : output;
    Launch launch{"f32"};
    const int64_t used = weights.read(planner, launch);
    launch.set("has_bias", bias != nullptr).set("has_residual", addend != nullptr);
    launch.bind(
        "bias",
        View(bias != nullptr ? kBias : AK_VIEW_UNUSED)
            .dimension(weights.columns,
                       bias != nullptr ? broadcast_to(*bias, {weights.columns}).strides[0] : 1));
    const int32_t added = addend != nullptr ? kResidual : kOutput;
    for_each_matrix({{kInput, &input}, {added, &residual}, {kOutput, &output}},
                    [&](const std::vector<View>& matrices) {
                      launch.bind("residual", matrices[1]).bind("output", matrices[2]);
                      if (!planner.on_cpu())
                        return planner.launch({concat(weights.encoding.name, "_floats").c_str()},
                                              launch.bind("input", matrices[0]));
                      launch.bind("input", quantized_input(planner, weights, matrices[0], used));
                      launch_dots(planner, launch, weights, matrices[2].extents[1]);
                    });
  }

  static Tensor pack(const ak_op_call& call, Planner& planner) {
    const GgufWeights weights(call, kWeights);
    if (is_empty(weights.tensor)) return weights.tensor;
    weights.pack(planner, "f32", kOutput);
    return weights.storage();
  }

  // Random bytes are sometimes the scales infinity or NaN. Few blocks leave most results finite.
  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    for (const contract::Encoding& each : contract::kEncodings) {
      samples.add({dense(AK_F32, {7, int64_t{2} * each.weights}), dense(AK_U8, {37, 2, each.bytes}),
                   dense(AK_F32, {37})},
                  dense(AK_F32, {7, 37}), {string_attribute("encoding", each.name)});
    }
  }
};

constexpr ak_op kGgufMatmul = define_op<GgufMatmul>(ak_gguf_matmul_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_gguf_matmul_op() { return &autokernel::ops::kGgufMatmul; }
