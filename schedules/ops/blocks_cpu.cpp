#include "schedules/ops/blocks.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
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
        tile_(block_tile(stages_.block_sums.defined(), has_one_row, target)),
        column_(stages_.output.args()[0]),
        row_(stages_.output.args()[1]) {}

  void apply() {
    any_strides(stages_.packed);
    for (Halide::OutputImageParam& buffer : stages_.packed) buffer.dim(0).set_stride(1);
    stages_.packed[0].dim(1).set_stride(kPanelWidth);
    stage_input();
    const bool by_blocks = stages_.block_sums.defined();
    const Expr strips = max((stages_.task_rows - 1) / tile_.rows + 1, 1);
    stages_.output.split(column_, tile_at_, element_, tile_.columns, kGuard)
        .split(tile_at_, task_column_, tile_at_, max(stages_.task_columns / tile_.columns, 1),
               kGuard)
        .split(row_, task_row_, tile_row_, strips * tile_.rows, kGuard)
        .reorder(element_, tile_row_, tile_at_, task_column_, task_row_)
        .never_partition_all();
    if (by_blocks)
      stages_.output.split(tile_row_, strip_, tile_row_, tile_.rows, kGuard).never_partition_all();
    parallel_tasks(pipeline_, stages_.output, {task_column_, task_row_});
    stages_.sums.compute_at(stages_.output, by_blocks ? strip_ : tile_at_)
        .align_bounds(column_, tile_.columns)
        .bound_extent(column_, tile_.columns);
    by_blocks ? sum_by_blocks() : sum_by_weights();
    if (tile_.rows > 1)
      version_rows_for_cases(pipeline_, {tile_row_.name(), element_.name(), 2, lanes_},
                             stages_.usual);
    vectorize_where_dense(pipeline_, element_.name(), {lanes_});
    take_branches(pipeline_);
  }

 private:
  Halide::Stage in_vectors(Halide::Stage stage) const {
    return stage.split(column_, column_, lane_, lanes_, kRoundUp)
        .vectorize(lane_)
        .unroll(column_)
        .never_partition_all();
  }

  void stage_input() {
    Func& padded = stages_.padded;
    const std::vector<Var> at = padded.args();
    padded.bound(at[0], 0, kSmallestBlock)
        .bound(at[1], 0, tile_.rows)
        .vectorize(at[0])
        .never_partition_all();
    padded.update().rename(padded.rvars()[0], RVar("copied")).never_partition_all();
    vectorize_where_dense(pipeline_, "copied", {lanes_});
    if (!stages_.bytes.defined()) {
      padded.compute_at(stages_.output, task_column_);
      return;
    }
    const RVar term = stages_.largest.rvars()[0];
    for (Func each : {padded, stages_.largest, stages_.bytes, stages_.totals, stages_.factors})
      each.compute_at(stages_.output, task_column_)
          .bound(at[1], 0, tile_.rows)
          .never_partition_all();
    stages_.bytes.bound(at[0], 0, kSmallestBlock).vectorize(at[0]);
    for (Func sum : {stages_.largest, stages_.totals}) {
      const Var lane("term");
      Func shares = sum.update().rfactor(term, lane);
      shares.compute_at(sum, at[1]).vectorize(lane).update().vectorize(lane);
      sum.update().reorder(term, at[1]).atomic().vectorize(term).never_partition_all();
    }
  }

  void sum_by_blocks() {
    Func &sums = stages_.sums, &inner = stages_.block_sums;
    const RVar block = sums.rvars()[0];
    const std::vector<RVar> part = inner.rvars();
    sums.align_bounds(row_, tile_.rows).bound_extent(row_, tile_.rows);
    in_vectors(sums).unroll(row_);
    in_vectors(sums.update()).unroll(row_).reorder(lane_, column_, row_, block);
    for (const Expr& usual : stages_.usual_blocks) sums.update().specialize(usual);
    inner.compute_at(sums, block).store_in(Halide::MemoryType::Register);
    in_vectors(inner).unroll(row_);
    in_vectors(inner.update())
        .unroll(row_)
        .unroll(part[0])
        .reorder(lane_, column_, row_, part[0], part[1]);
    accumulate_in_registers(pipeline_, sums.name(), block.name());
    start_sums_in_registers(pipeline_, sums.name());
    lower_word_dots(pipeline_, target_);
  }

  // Some of the depth is converted into the first-level cache, and all strips pass over it.
  void sum_by_weights() {
    constexpr int kParts = 6;
    Func &sums = stages_.sums, &weights = stages_.weights;
    const std::vector<RVar> all = sums.rvars();
    const RVar chunk("chunk"), part("chunk_part");
    sums.align_bounds(row_, tile_.rows);
    in_vectors(sums);
    in_vectors(sums.update())
        .split(row_, strip_, row_, tile_.rows, kRoundUp)
        .split(all[1], chunk, part, kParts, kGuard)
        .reorder(lane_, column_, row_, all[0], part, strip_, chunk)
        .unroll(row_)
        .never_partition_all();
    weights.compute_at(sums, chunk)
        .bound(weights.args()[1], 0, kSmallestBlock)
        .bound_storage(weights.args()[2], kParts);
    in_vectors(weights).unroll(weights.args()[1]).reorder(lane_, weights.args()[1], column_);
    accumulate_in_registers(pipeline_, sums.name(), part.name());
  }

  Halide::Pipeline pipeline_;
  BlockStages stages_;
  Halide::Target target_;
  int lanes_;
  RegisterTile tile_;
  Var column_, row_;
  Var task_column_{"task_column"}, task_row_{"task_row"}, tile_at_{"tile"}, strip_{"strip"};
  Var tile_row_{"tile_row"}, element_{"element"}, lane_{"lane"};
};

}  // namespace

RegisterTile block_tile(bool sums_by_block, bool has_one_row, const Halide::Target& target) {
  const int lanes = target.natural_vector_size<float>();
  if (has_one_row) return {1, 4 * lanes};
  // A block's sums take registers too.
  return sums_by_block ? RegisterTile{lanes == 16 ? 6 : 4, 2 * lanes} : register_tile(target);
}

void schedule_block_matmul(const Halide::Pipeline& pipeline, BlockStages stages, bool has_one_row,
                           const Halide::Target& target) {
  BlockSchedule(pipeline, std::move(stages), has_one_row, target).apply();
}

void schedule_block_packing(Func words, Func steps, Func zeros, const Halide::Target& target) {
  for (Func each : {words, steps, zeros}) {
    any_strides({each.output_buffer()});
    each.output_buffer().dim(0).set_stride(1);
    each.bound(each.args()[0], 0, kPanelWidth).parallel(each.args().back()).never_partition_all();
  }
  words.vectorize(words.args()[0], target.natural_vector_size<int>());
}

}  // namespace autokernel::schedules
