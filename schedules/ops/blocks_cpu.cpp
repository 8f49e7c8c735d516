#include "schedules/ops/blocks.h"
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

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

class BlockSchedule {
 public:
  BlockSchedule(const Halide::Pipeline& pipeline, BlockStages stages, bool has_one_row,
                const Halide::Target& target)
      : pipeline_(pipeline),
        stages_(std::move(stages)),
        target_(target),
        lanes_(target.natural_vector_size<float>()),
        tile_(block_tile(!stages_.padded.defined(), has_one_row, target)),
        column_(stages_.output.args()[0]),
        row_(stages_.output.args()[1]) {}

  void apply() {
    for (Halide::ImageParam& buffer : stages_.packed) {
      any_strides({buffer});
      buffer.dim(0).set_stride(1);
    }
    stages_.packed[0].dim(1).set_stride(kPanelWidth);
    const Expr strips = max((stages_.task_rows - 1) / tile_.rows + 1, 1);
    stages_.output.split(column_, tile_at_, element_, tile_.columns, kGuard)
        .split(tile_at_, task_column_, tile_at_, task_tiles(), kGuard)
        .split(row_, task_row_, tile_row_, strips * tile_.rows, kGuard)
        .reorder(element_, tile_row_, tile_at_, task_column_, task_row_)
        .never_partition_all();
    if (tile_.rows > 1)
      prefetch_next_tile((dot_kind_of(target_) == DotKind::kTiles ? scaled_rows_ : strip_).name());
    parallel_tasks(pipeline_, stages_.output, {task_column_, task_row_});
    stages_.sums.compute_at(stages_.output, tile_.rows == 1 ? tile_row_ : tile_at_)
        .align_bounds(column_, tile_.columns)
        .bound_extent(column_, tile_.columns)
        .align_bounds(row_, tile_.rows);
    in_vectors(stages_.sums);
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
  Expr task_tiles() const { return max(stages_.task_columns / tile_.columns, 1); }

  Halide::Stage in_vectors(Halide::Stage stage) const {
    return stage.split(column_, column_, lane_, lanes_, kRoundUp)
        .vectorize(lane_)
        .unroll(column_)
        .never_partition_all();
  }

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
    Func& inner = stages_.block_sums;
    const std::vector<RVar> k = inner.rvars();
    for (const Expr& usual : stages_.usual_blocks) stages_.sums.update().specialize(usual);
    inner.compute_at(stages_.sums, block).store_in(Halide::MemoryType::Register);
    in_vectors(inner).unroll(row_);
    in_vectors(inner.update()).unroll(row_).unroll(k[0]).reorder(lane_, column_, row_, k[0], k[1]);
  }

  void sum_one_row() {
    Func& sums = stages_.sums;
    const RVar block = sums.rvars()[0];
    sums.bound_extent(row_, 1);
    in_vectors(sums.update()).reorder(lane_, column_, row_, block);
    sum_a_block_in_registers(block);
    accumulate_in_registers(pipeline_, sums.name(), block.name());
    start_sums_in_registers(pipeline_, sums.name());
    prefetch_ahead(pipeline_, stages_.packed[0].name(), stages_.block_sums.rvars()[1].name(), 12,
                   Cache::kFirst);
    prefetch_ahead(pipeline_, stages_.packed[1].name(), block.name(), 8, Cache::kFirst);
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

  // A little in each iteration of `step`.
  void prefetch_next_tile(const std::string& step) {
    const Expr column =
        (index_of(task_column_.name()) * task_tiles() + index_of(tile_at_.name()) + 1) *
        tile_.columns;
    for (const Halide::ImageParam& packed : {stages_.packed[0], stages_.packed[1]}) {
      const Expr panel = stride_of(packed, packed.dimensions() - 1);
      prefetch_during(pipeline_,
                      {packed, column / kPanelWidth * panel, 1, 0,
                       std::max(tile_.columns / kPanelWidth, 1) * panel},
                      tile_at_.name(), step);
    }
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

  Halide::Pipeline pipeline_;
  BlockStages stages_;
  Halide::Target target_;
  int lanes_;
  RegisterTile tile_;
  Var column_, row_;
  Var task_column_{"task_column"}, task_row_{"task_row"}, tile_at_{"tile"}, strip_{"strip"};
  Var tile_row_{"tile_row"}, element_{"element"}, lane_{"lane"}, scaled_rows_{"scaled_rows"};
  RVar chunk_{"chunk"}, step_{"chunk_step"};
};

}  // namespace

RegisterTile block_tile(bool in_int8, bool has_one_row, const Halide::Target& target) {
  const int lanes = target.natural_vector_size<float>();
  if (has_one_row) return {1, 4 * lanes};
  if (!in_int8) return register_tile(target);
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
                   kRoundUp)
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
