// Each round transforms some tiles' input. Then a task multiplies some of those by one block of
// filters, point by point in gemm's register tiles, and transforms its sums back from the cache.
#include "schedules/ops/conv_winograd.h"

#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/parallel_loops.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/registers.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::RVar;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

// A tile's half-transformed channels that stay in the first-level cache.
constexpr int kChannelsAtOnce = 128;

// Halide computes a stage even if the branch that reads it is not taken. `flags` is that branch's.
void compute_only_where_clear(const Halide::Pipeline& pipeline, const std::string& stage,
                              const std::string& flags) {
  const auto guarded = [=](const ir::Allocate* block) -> Stmt {
    if (block->name != stage) return block;
    for (const Access& flag : accesses_in(block->body)) {
      if (flag.buffer != flags) continue;
      const Expr is_clear =
          ir::Load::make(flag.type, flags, flag.index, {}, {}, ir::const_true(), {}) == 0;
      return replace_nodes<ir::ProducerConsumer>(
          Stmt(block), [&](const ir::ProducerConsumer* part) {
            return part->is_producer && part->name == stage ? ir::IfThenElse::make(is_clear, part)
                                                            : Stmt(part);
          });
    }
    stop("compute_only_where_clear", stage + "'s reader does not test " + flags);
  };
  add_pass(pipeline, [=](const Stmt& all) { return replace_nodes<ir::Allocate>(all, guarded); });
}

class WinogradSchedule {
 public:
  WinogradSchedule(const Halide::Pipeline& pipeline, WinogradStages stages, Func output,
                   const WinogradCut& cut, const Halide::Target& target)
      : pipeline_(pipeline),
        stages_(std::move(stages)),
        output_(std::move(output)),
        cut_(cut),
        lanes_(target.natural_vector_size<float>()),
        vectors_(with_best_tail(lanes_, target)),
        registers_(register_tile(target)),
        at_(stages_.sums.args()) {
    if (cut.tile_columns > 0) task_filters_ = registers_.columns = cut.tile_columns;
  }

  void apply(const Halide::ImageParam& blocks) {
    cut_into_tasks();
    judge_tiles();
    transform_input();
    stages_.is_even.compute_with(stages_.patches, at_[3]);  // One pass over the input.
    multiply(blocks);
    transform_back();
    convolve_directly();
    // Several vectors share the branches of the output's epilogue.
    vectorize_where_dense(pipeline_, filter_.name(), {4 * lanes_});
    vectorize_where_dense(pipeline_, filter_.name(), vectors_);
    vectorize_where_dense(pipeline_, element_.name(), vectors_);
    collapse_parallel_loops(pipeline_);
    take_branches(pipeline_);
  }

 private:
  void cut_into_tasks() {
    const Halide::RDom& pixel = stages_.pixel;
    output_.update()
        .allow_race_conditions()  // Tiles do not overlap.
        .split(at_[0], block_, filter_, task_filters_, kGuard)
        .split(pixel.z, round_, tile_, max(cut_.round_tiles, 1), kGuard)
        .split(tile_, task_, tile_, max(cut_.task_tiles, 1), kGuard)
        .reorder(filter_, pixel.x, pixel.y, tile_, task_, block_, round_)
        .parallel(task_)
        .parallel(block_)
        .never_partition_all();
  }

  void judge_tiles() {
    Func sizes = stages_.sizes;
    const Var measure = sizes.args()[0];
    const RVar channel = sizes.rvars()[0];
    stages_.is_even.compute_at(output_, round_).parallel(at_[3]).never_partition_all();
    sizes.compute_at(stages_.is_even, at_[3]).unroll(measure);
    sizes.update().reorder(measure, channel).unroll(measure).never_partition_all();
    vectorize_where_dense(pipeline_, channel.name(), {lanes_});
  }

  void convolve_directly() {
    Func direct = stages_.direct;
    const RVar channel = direct.rvars()[0];
    const Var lane("lane");
    direct.compute_at(output_, tile_)
        .align_bounds(at_[0], lanes_)
        .bound_storage(at_[0], task_filters_)
        .bound(at_[1], 0, cut_.side)
        .bound(at_[2], 0, cut_.side);
    for (Halide::Stage stage : {Halide::Stage(direct), direct.update()})
      stage.split(at_[0], at_[0], lane, lanes_, kRoundUp).vectorize(lane).never_partition_all();
    direct.update().reorder(lane, at_[1], at_[2], at_[0], channel).unroll(at_[1]);
    stages_.window.compute_at(direct, channel).never_partition_all();
    stages_.taps.compute_at(direct, at_[0])
        .vectorize(at_[0], lanes_, kRoundUp)
        .unroll(at_[1])
        .unroll(at_[2])
        .never_partition_all();
    compute_only_where_clear(pipeline_, direct.name(), stages_.is_even.name());
  }

  void transform_input() {
    const Var channel = stages_.patches.args()[0], some("some_channels");
    const Expr channels = stages_.sums.update().get_schedule().rvars()[0].extent;
    // Off a power of two, so that a tile's points fall in different sets of the cache.
    stages_.patches.compute_at(output_, round_)
        .bound_storage(channel, (channels + 31) / 32 * 32 + 16)
        .split(channel, some, element_, kChannelsAtOnce, kGuard)
        .reorder(at_[1], element_, at_[2], some)
        .unroll(at_[1])
        .parallel(at_[3])
        .never_partition_all();
    stages_.columns.compute_at(stages_.patches, some)
        .bound_storage(channel, kChannelsAtOnce)
        .rename(channel, element_)
        .reorder(at_[2], element_, at_[1])
        .unroll(at_[2])
        .never_partition_all();
  }

  void multiply(const Halide::ImageParam& blocks) {
    const Var strip("strip"), row("strip_row"), column("tile_column"), point("point");
    Func sums = stages_.sums;
    Func held = sums.in().compute_at(output_, task_);
    held.align_bounds(at_[0], registers_.columns)
        .bound_storage(at_[0], task_filters_)
        .split(at_[3], strip, row, registers_.rows, kGuard)
        .split(at_[0], column, at_[0], registers_.columns, kRoundUp)
        .reorder(at_[0], row, strip, column, at_[1], at_[2])
        .rename(at_[1], point)
        .unroll(row);
    sums.compute_at(held, strip)
        .store_in(Halide::MemoryType::Register)
        .align_bounds(at_[0], registers_.columns)
        .bound_extent(at_[0], registers_.columns)
        .bound_storage(at_[3], registers_.rows)
        .unroll(at_[3]);
    const RVar step = sums.rvars()[0];
    sums.update().reorder(at_[0], at_[3], step).unroll(at_[3]);
    for (Halide::Stage stage : {Halide::Stage(held), Halide::Stage(sums), sums.update()})
      stage.vectorize(at_[0], lanes_, kRoundUp).unroll(at_[0]).never_partition_all();
    one_version_per_height(pipeline_, step.name());
    accumulate_in_registers(pipeline_, sums.name(), step.name());
    full_height_apart(pipeline_, strip.name());

    // The next point's weights arrive while this one's are in use.
    const int parts = kBlockFilters / task_filters_;
    const Expr length = stride_of(blocks, 3) / parts, block = index_of(block_.name());
    const Expr next = block / parts * stride_of(blocks, 5) + block % parts * length +
                      index_of(at_[2].name()) * stride_of(blocks, 4) +
                      (index_of(point.name()) + 1) * stride_of(blocks, 3);
    // A wide tile uses weights so fast that a long run's prefetches would be a burst.
    split_into_runs(pipeline_, step.name(), "run", registers_.columns >= 64 ? 8 : 32, 4);
    prefetch_during(pipeline_, {blocks, next, 1, 0, length}, point.name(), "run");
  }

  void transform_back() {
    for (auto [func, unrolled] : {std::pair(stages_.rows, at_[2]), {stages_.tiles, at_[1]}}) {
      func.compute_at(output_, tile_)
          .align_bounds(at_[0], lanes_)
          .bound_storage(at_[0], task_filters_)
          .bound(unrolled, 0, cut_.side)
          .vectorize(at_[0], lanes_, kRoundUp)
          .reorder(unrolled, at_[0])
          .unroll(unrolled)
          .never_partition_all();
    }
  }

  const Halide::Pipeline& pipeline_;
  WinogradStages stages_;
  Func output_;
  const WinogradCut& cut_;
  int lanes_, task_filters_ = kBlockFilters;
  DenseVectors vectors_;
  RegisterTile registers_;
  std::vector<Var> at_;
  Var element_{"element"}, filter_{"filter"}, block_{"filter_block"};
  RVar round_{"round"}, task_{"task"}, tile_{"tile"};
};

}  // namespace

void schedule_winograd(const Halide::Pipeline& pipeline, WinogradStages stages, Func output,
                       const Halide::ImageParam& blocks, const WinogradCut& cut,
                       const Halide::Target& target) {
  Halide::ImageParam weights = blocks;
  any_strides({weights, output.output_buffer()});
  weights.dim(0).set_stride(1).dim(1).set_stride(kPanelWidth);
  WinogradSchedule(pipeline, std::move(stages), std::move(output), cut, target).apply(weights);
}

void schedule_winograd_packing(const Halide::Pipeline& pipeline, Func taps, Func columns,
                               Func blocks, const Func& gains, int side) {
  const std::vector<Var> at = blocks.args();
  any_strides({blocks.output_buffer()});
  blocks.output_buffer().dim(0).set_stride(1);
  blocks.bound(at[0], 0, kPanelWidth).bound(at[3], 0, side + 2).bound(at[4], 0, side + 2);
  blocks.reorder(at[0], at[3], at[4], at[1], at[2]).vectorize(at[0]).unroll(at[3]);
  taps.compute_at(blocks, at[1]).never_partition_all();
  columns.compute_at(blocks, at[1]).reorder(at[4], at[3]).vectorize(at[0]).unroll(at[4]);
  any_strides({gains.output_buffer()});
  parallel_tasks(pipeline, blocks, {at[2], at[5]});
}

}  // namespace autokernel::schedules
