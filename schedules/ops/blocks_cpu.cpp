#include "schedules/ops/blocks.h"
#include "schedules/ops/panel_tiles.h"
#include "schedules/passes/block_tiles.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/dot_products.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/registers.h"
#include "schedules/passes/word_dots.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using contract::kSmallestBlock;
using Halide::Func;
using Halide::RVar;
using Halide::Var;

class BlockSchedule : PanelTiles {
 public:
  BlockSchedule(const Halide::Pipeline& pipeline, BlockStages stages, bool has_one_row,
                const Halide::Target& target)
      : PanelTiles(pipeline, stages.output, block_tile(stages, has_one_row, target),
                   stages.task_rows, stages.task_columns, target),
        stages_(std::move(stages)) {}

  void apply() {
    for (Halide::ImageParam& buffer : stages_.packed) {
      any_strides({buffer});
      buffer.dim(0).set_stride(1);
    }
    stages_.packed[0].dim(1).set_stride(kPanelWidth);
    if (tile_.rows > 1) {
      prefetch_next_tile({stages_.packed[0], stages_.packed[1]},
                         dot_kind_of(target_) == DotKind::kTiles ? scaled_rows_ : strip_);
      prefetch_results(stages_.output.output_buffer(), Halide::Internal::const_true());
      prefetch_results(stages_.residual, stages_.has_residual);
    }
    share_out(stages_.sums);
    if (stages_.padded.defined()) stage_input();
    tile_.rows == 1 ? sum_one_row() : stages_.padded.defined() ? sum_by_weights() : sum_by_blocks();
    lower_word_dots(pipeline_, target_);
    if (tile_.rows > 1)
      version_rows_for_cases(pipeline_, {tile_row_.name(), element_.name(), 2, lanes_},
                             stages_.usual);
    vectorize_where_dense(pipeline_, element_.name(), {lanes_});
    take_branches(pipeline_);
  }

 private:
  void stage_input() {
    Func& padded = stages_.padded;
    const std::vector<Var> at = padded.args();
    padded.compute_at(stages_.output, task_column_)
        .bound(at[0], 0, kSmallestBlock)
        .bound(at[1], 0, tile_.rows)
        .vectorize(at[0])
        .never_partition_all();
    padded.update().rename(padded.rvars()[0], RVar("copied")).never_partition_all();
    vectorize_where_dense(pipeline_, "copied", {lanes_});
  }

  void sum_a_block_in_registers(const RVar& block) {
    Func &whole = stages_.block_sums, &inner = innermost_sums();
    const std::vector<RVar> k = inner.rvars();
    for (const Expr& usual : stages_.usual_blocks) {
      Halide::Stage version = stages_.sums.update().specialize(usual);
      if (stages_.usual_parts.defined()) version.specialize(stages_.usual_parts);
    }
    const auto in_registers = [&](Func& sums, const Halide::LoopLevel& level) {
      in_vectors(sums.compute_at(level).store_in(Halide::MemoryType::Register)).unroll(row_);
      return in_vectors(sums.update()).unroll(row_);
    };
    Halide::Stage update = in_registers(whole, {stages_.sums, block});
    if (stages_.pair_sums.defined()) {
      update.reorder(lane_, column_, row_, whole.rvars()[0]);
      in_registers(inner, {whole, whole.rvars()[0]});
    }
    inner.update().reorder(lane_, column_, row_, k[0], k[1]);
    // With the sums in most of the registers, LLVM would spill the products that it hoists.
    if (tile_.rows == 1 || !stages_.pair_sums.defined()) inner.update().unroll(k[0]);
  }

  Func& innermost_sums() {
    return stages_.pair_sums.defined() ? stages_.pair_sums : stages_.block_sums;
  }

  void sum_one_row() {
    Func& sums = stages_.sums;
    const RVar block = sums.rvars()[0];
    sums.bound_extent(row_, 1);
    in_vectors(sums.update()).reorder(lane_, column_, row_, block);
    sum_a_block_in_registers(block);
    accumulate_in_registers(pipeline_, sums.name(), block.name());
    start_sums_in_registers(pipeline_, sums.name());
    const int parts_ahead = tile_.columns == kPanelWidth ? 32 : 12;
    prefetch_ahead(pipeline_, stages_.packed[0].name(), innermost_sums().rvars()[1].name(),
                   parts_ahead, Cache::kFirst);
    prefetch_ahead(pipeline_, stages_.packed[1].name(), block.name(), parts_ahead * 2 / 3,
                   Cache::kFirst);
  }

  // Some of the depth is unpacked into the first-level cache, and all strips pass over it.
  void stage_weights(int parts) {
    Func& weights = stages_.weights;
    const std::vector<Var> at = weights.args();
    weights.compute_at(stages_.sums, chunk_)
        .bound(at[1], 0, stages_.padded.defined() ? kSmallestBlock : kSmallestBlock / 4)
        .bound_storage(at[2], parts);
    in_vectors(weights).unroll(at[1]).reorder(lane_, at[1], column_);
  }

  void sum_by_weights() {
    constexpr int kParts = 6;
    const std::vector<RVar> all = stages_.sums.rvars();
    in_vectors(stages_.sums.update())
        .split(row_, strip_, row_, tile_.rows, kRoundUp)
        .split(all[1], chunk_, step_, kParts, kGuard)
        .reorder(lane_, column_, row_, all[0], step_, strip_, chunk_)
        .unroll(row_)
        .never_partition_all();
    stage_weights(kParts);
    accumulate_in_registers(pipeline_, stages_.sums.name(), step_.name());
  }

  void sum_by_blocks() {
    const int parts = std::max(1024 / tile_.columns, contract::kLargestBlock / kSmallestBlock);
    Halide::Stage update = in_vectors(stages_.sums.update());
    update.split(row_, strip_, row_, tile_.rows, kRoundUp)
        .split(stages_.sums.rvars()[0], chunk_, step_, max(parts / stages_.parts, 1), kGuard)
        .reorder(lane_, column_, row_, step_, strip_, chunk_)
        .never_partition_all();
    stage_weights(parts);
    if (dot_kind_of(target_) == DotKind::kTiles) return sum_blocks_in_tiles();
    update.unroll(row_);
    sum_a_block_in_registers(step_);
    if (!stages_.pair_sums.defined())
      accumulate_in_registers(pipeline_, stages_.sums.name(), step_.name());
  }

  // AMX stores a few blocks' sums, which vectors then scale.
  void sum_blocks_in_tiles() {
    constexpr int kBlocks = 4, kRows = 8;
    Func &sums = stages_.sums, &inner = stages_.block_sums;
    const RVar block("scaled_block");
    const Var each = inner.args()[2];
    const std::vector<RVar> k = inner.rvars();
    sums.update()
        .split(step_, step_, block, kBlocks, kGuard)
        .split(row_, scaled_rows_, row_, kRows, kGuard)
        .reorder(lane_, column_, row_, block, scaled_rows_, step_, strip_, chunk_)
        .unroll(row_)
        .never_partition_all();
    for (const Expr& usual : stages_.usual_blocks) sums.update().specialize(usual);
    inner.compute_at(sums, step_).bound_storage(each, kBlocks).never_partition_all();
    inner.update().reorder(column_, row_, k[0], k[1], each).never_partition_all();
    use_block_tiles(pipeline_, inner.name(), stages_.parts * (kSmallestBlock / 4));
    accumulate_in_registers(pipeline_, sums.name(), block.name());
  }

  BlockStages stages_;
  Var scaled_rows_{"scaled_rows"};
  RVar chunk_{"chunk"}, step_{"chunk_step"};
};

}  // namespace

RegisterTile block_tile(const BlockStages& stages, bool has_one_row, const Halide::Target& target) {
  const int lanes = target.natural_vector_size<float>();
  // One panel is one stream from memory, but sums of floats need more to hide their latency.
  if (has_one_row) return {1, stages.padded.defined() ? 4 * lanes : kPanelWidth};
  if (stages.padded.defined() || stages.pair_sums.defined()) return register_tile(target);
  if (dot_kind_of(target) == DotKind::kTiles) return {32, 32};
  return {lanes == 16 ? 6 : 4, 2 * lanes};  // A block's sums take registers too.
}

void schedule_block_matmul(const Halide::Pipeline& pipeline, BlockStages stages, bool has_one_row,
                           const Halide::Target& target) {
  BlockSchedule(pipeline, std::move(stages), has_one_row, target).apply();
}

void schedule_block_quantizing(const Halide::Pipeline& pipeline, QuantizingStages stages,
                               const Halide::Target& target) {
  const int lanes = target.natural_vector_size<float>();
  const std::vector<Var> at = stages.bytes.args();
  const Var &block = at[2], &row = at[3], which = stages.factors.args()[0], lane("lane");
  for (Func each : {stages.bytes, stages.factors}) {
    any_strides({each.output_buffer()});
    each.output_buffer().dim(0).set_stride(1);
    each.parallel(row).never_partition_all();
  }
  stages.bytes.bound(at[0], 0, kSmallestBlock).vectorize(at[0]);
  stages.factors.bound(which, 0, 2)
      .reorder(which, block, row)
      .unroll(which)
      .compute_with(stages.bytes, row);
  for (Func each : {stages.padded, stages.largest, stages.inverse, stages.totals})
    each.compute_at(stages.bytes, row)
        .vectorize(each.args()[0], each.name() == stages.padded.name() ? kSmallestBlock : 1,
                   Halide::TailStrategy::RoundUp)
        .never_partition_all();
  stages.padded.update().rename(stages.padded.rvars()[0], RVar("copied")).never_partition_all();
  vectorize_where_dense(pipeline, "copied", {lanes});
  for (Func sum : {stages.largest, stages.totals}) {
    const RVar term = sum.rvars()[0];
    Func shares = sum.update().rfactor(term, lane);
    shares.compute_at(sum, block).vectorize(lane).update().vectorize(lane);
    sum.update().reorder(term, block).atomic().vectorize(term).never_partition_all();
  }
}

void schedule_block_packing(const Halide::Pipeline& pipeline, Func words, const Func& steps,
                            const Func& zeros, const Halide::Target& target) {
  for (Func each : {words, steps, zeros}) {
    any_strides({each.output_buffer()});
    each.output_buffer().dim(0).set_stride(1);
    each.bound(each.args()[0], 0, kPanelWidth).parallel(each.args().back()).never_partition_all();
  }
  words.vectorize(words.args()[0], target.natural_vector_size<int>());
  take_branches(pipeline);
}

}  // namespace autokernel::schedules
