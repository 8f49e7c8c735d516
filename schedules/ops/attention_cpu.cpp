#include "schedules/ops/attention.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/long_sums.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/registers.h"
#include "schedules/passes/transposes.h"
#include "schedules/passes/trimmed_loops.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::LoopLevel;
using Halide::RDom;
using Halide::Stage;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

// A block's keys and values are widened into panels, and multiplied in gemm's register tiles. Each
// sum runs along one lane, or along 16 at every level, so that all CPUs and both schedules agree.
class CpuAttention final : public AttentionSchedule {
 public:
  CpuAttention(const AttentionOperands& operands, bool splits_keys, const Halide::Target& target)
      : AttentionSchedule(operands, kPanelWidth, columns_for(target)),
        splits_keys_(splits_keys),
        vector_(target.natural_vector_size<float>()),
        rows_(splits_keys ? 4 : register_tile(target).rows),
        columns_(columns_for(target)) {
    const Expr column = panel_ * kPanelWidth + x_;
    key_panels_(x_, y_, panel_, b_, i_, j_) =
        operands.key({min(likely(source_of(column)), keys() - 1), y_, i_, j_});
    const Expr features = operands.value.floats.width();
    const Expr in_whole_panel = min(panel_ * kPanelWidth, features - kPanelWidth) + x_;
    value_panels_(x_, y_, panel_, b_, i_, j_) = operands.value(
        {within(select(has_whole_panels(), in_whole_panel, min(column, features - 1)), features),
         min(source_of(y_), keys() - 1), i_, j_});
    key(x_, y_, b_, i_, j_) = key_panels_(x_ % kPanelWidth, y_, x_ / kPanelWidth, b_, i_, j_);
    value(x_, y_, b_, i_, j_) = value_panels_(x_ % kPanelWidth, y_, x_ / kPanelWidth, b_, i_, j_);

    RDom real(0, span_, "real_key");
    real.where(source_of(real) < keys());
    addend(x_, y_, z_, b_, i_, j_) = float_of(kMinusInfinityBits);
    addend(real, y_, z_, b_, i_, j_) = operands.addend(within(source_of(real), keys()));
    define_reach();
  }

  Expr first_score() const override {
    return choose(x_ < reach_(y_ / rows_, z_, b_, i_, j_), 0.0F, float_of(kMinusInfinityBits));
  }

  void apply(const Halide::Pipeline& pipeline, AttentionStages stages, Func output) override {
    const LoopLevel tile = splits_keys_ ? share_keys_out(pipeline, stages, output)
                                        : share_queries_out(pipeline, stages, output);
    const LoopLevel strip(splits_keys_ ? stages.blocks : stages.merged, strip_);
    weigh_at(strip, stages);
    stages.mixed.compute_at(tile).align_bounds(x_, columns_).bound_extent(x_, columns_);
    stages.mixed.bound_extent(y_, rows_);
    unroll_tile(stages.mixed);
    unroll_tile(stages.mixed.update().reorder(x_, y_, stages.mixed.rvars()[0]));
    if (splits_keys_) read_values_in_place(stages.mixed.update());
    for (const Func& sums : {stages.scores, stages.mixed})
      accumulate_in_registers(pipeline, sums.name(), sums.rvars()[0].name());
    trim_to_reach(pipeline, stages);
    transpose_in_registers(pipeline, "key_down", "across", vector_);
    vectorize_where_dense(pipeline, element_.name(), {vector_});
    carry_long_sums(pipeline, long_sums_of(stages.scores, 0, 1024));
    take_branches(pipeline);
  }

 private:
  static int columns_for(const Halide::Target& target) {
    return std::max(2 * target.natural_vector_size<float>(), kPanelWidth);
  }

  Expr has_whole_panels() const { return operands_.value.floats.width() % kPanelWidth == 0; }

  // How many of a block's keys a strip needs: up to the last that is not left out.
  void define_reach() {
    const RDom all(0, span_ / lanes_, 0, rows_, "live"), lane(0, lanes_, "live_lane");
    const Expr place = all.x * lanes_ + x_;
    const Expr is_live =
        bits_of(addend(place, y_ * rows_ + all.y, z_, b_, i_, j_)) != kMinusInfinityBits;
    const std::vector<Var> at{x_, y_, z_, b_, i_, j_}, strip{y_, z_, b_, i_, j_};
    live_(at) = 0;
    live_(at) = max(live_(at), select(is_live, place + 1, 0));
    reach_(strip) = 0;
    reach_(strip) = max(reach_(strip), live_(lane, y_, z_, b_, i_, j_));
  }

  // A task has some queries, which pass over each block of keys in turn.
  LoopLevel share_queries_out(const Halide::Pipeline& pipeline, AttentionStages& stages,
                              Func output) {
    const Var task("task");
    const Halide::RVar block = stages.merged.rvars()[0];
    output.split(y_, task, y_, max((operands_.task_rows - 1) / rows_ + 1, 1) * rows_, kGuard)
        .reorder(x_, y_, z_, task)
        .rename(x_, element_)
        .never_partition_all();
    parallel_tasks(pipeline, output, {task, i_, j_});
    stages.merged.compute_at(output, task).align_bounds(x_, columns_).align_bounds(y_, rows_);
    stages.merged.vectorize(x_, vector_, kRoundUp).never_partition_all();
    in_tiles(stages.merged.update().reorder(x_, y_, z_, block));
    stage_queries(stages.queries.compute_at(output, task));
    fill(key_panels_.compute_at(stages.merged, block), operands_.key, "key");
    fill(value_panels_.compute_at(stages.merged, block), operands_.value, "value");
    return {stages.merged, tile_};
  }

  // A task has one block of keys, and leaves its sums for a second round of tasks to merge.
  LoopLevel share_keys_out(const Halide::Pipeline& pipeline, AttentionStages& stages, Func output) {
    stages.blocks.compute_root().align_bounds(x_, columns_).align_bounds(y_, rows_);
    in_tiles(stages.blocks);
    // A cache's rows lie apart, where the processor does not foresee them. Each step of a sum asks
    // for one line: of the values while the keys are multiplied, and then of the next task's keys.
    const Expr first = index_of(b_.name()) * span_,
               step = index_of(stages.scores.rvars()[0].name());
    const Expr head = index_of(i_.name()),
               is_last = head + 1 == output.output_buffer().dim(3).extent();
    prefetch_line(pipeline, stages.scores, operands_.value, 1,
                  {head, first + index_of(key_tile_.name()) * columns_, columns_, step % columns_,
                   step / columns_});
    prefetch_line(pipeline, stages.mixed, operands_.key, 0,
                  {select(is_last, 0, head + 1), first + select(is_last, span_, 0), span_,
                   index_of(stages.mixed.rvars()[0].name()), index_of(tile_.name())});
    parallel_tasks(pipeline, stages.blocks.reorder(i_, b_), {i_, b_, j_});
    output.rename(x_, element_).never_partition_all();
    parallel_tasks(pipeline, output, {i_, j_});
    stages.merged.compute_at(output, y_).vectorize(x_, vector_, kRoundUp).never_partition_all();
    stages.merged.update()
        .reorder(x_, stages.merged.rvars()[0])
        .vectorize(x_, vector_, kRoundUp)
        .never_partition_all();
    stage_queries(stages.queries.compute_at(stages.blocks, strip_));
    for (Func panels : {key_panels_, value_panels_})
      panels.hoist_storage(stages.blocks, strip_).bound_storage(panel_, columns_ / kPanelWidth);
    fill(key_panels_.compute_at(stages.scores, key_tile_), operands_.key, "key");
    fill(value_panels_.compute_at(stages.mixed, stages.mixed.rvars()[0]), operands_.value, "value");
    return {stages.blocks, tile_};
  }

  // With the cache's form decided outside the sum, a key's values go straight into registers.
  void read_values_in_place(Stage sum) const {
    const WidenedOperand& cache = operands_.value;
    Stage whole = sum.specialize(has_whole_panels());
    whole.specialize(cache.is_narrow).specialize(cache.halves.dim(0).stride() == 1);
    whole.specialize(cache.floats.dim(0).stride() == 1);
  }

  // A place in some rows of a head's cache. A part is a tile's width of features.
  struct CacheLine {
    Expr head, first_row, rows, row, part;
  };

  // In each step of `sums`. The keys lie along `axis`. Rows with no gaps are asked for in order.
  void prefetch_line(const Halide::Pipeline& pipeline, const Func& sums,
                     const WidenedOperand& source, int axis, const CacheLine& at) const {
    for (const auto& [cache, is_used] :
         {std::pair(source.halves, source.is_narrow), {source.floats, !source.is_narrow}}) {
      const Expr pitch = stride_of(cache, axis), is_run = pitch == cache.dim(1 - axis).extent();
      prefetch_in_each(pipeline, sums.rvars()[0].name(), cache,
                       at.first_row * pitch + at.row * select(is_run, columns_, pitch) +
                           at.part * select(is_run, at.rows * columns_, columns_) +
                           at.head * stride_of(cache, 2) +
                           index_of(j_.name()) * stride_of(cache, 3),
                       columns_, is_used);
    }
  }

  Stage in_tiles(Stage stage) const {
    return stage.split(x_, tile_, x_, columns_, kRoundUp)
        .split(y_, strip_, y_, rows_, kRoundUp)
        .reorder(x_, y_, tile_, strip_)
        .vectorize(x_, vector_, kGuard)
        .never_partition_all();
  }

  void stage_queries(Func queries) const { queries.rename(x_, element_).never_partition_all(); }

  void fill(Func panels, const WidenedOperand& source, const std::string& name) const {
    panels.bound(x_, 0, kPanelWidth);
    const auto copy = [&](Stage stage, const Halide::ImageParam& matrix) {
      const Var row(name + "_row");
      Stage dense = stage.specialize(matrix.dim(0).stride() == 1);
      dense.reorder(x_, panel_, y_).rename(y_, row).vectorize(x_).never_partition({row});
      if (name == "value") {
        Stage whole = dense.specialize(has_whole_panels());
        if (splits_keys_)
          whole.split(panel_, Var("panels"), panel_, columns_ / kPanelWidth, kRoundUp)
              .unroll(panel_);
      }
      stage.rename(x_, Var("across")).rename(y_, Var(name + "_down")).never_partition_all();
    };
    copy(panels.specialize(source.is_narrow), source.halves);
    copy(panels, source.floats);
  }

  void weigh_at(const LoopLevel& strip, AttentionStages& stages) {
    for (Func each : {addend, stages.scores, stages.logits, stages.weights}) {
      each.compute_at(strip).bound(x_, 0, span_).bound_storage(x_, contract::kBlockKeys);
      each.bound_extent(y_, rows_).split(x_, key_step_, x_, columns_, kRoundUp);
      each.vectorize(x_, lanes_, kRoundUp).unroll(x_).never_partition_all();
    }
    addend.rename(key_step_, Var("whole_block"));
    addend.update().rename(addend.rvars()[0], Halide::RVar(element_.name())).never_partition_all();
    addend.update().specialize(!operands_.has_mask);
    unroll_tile(stages.scores.update()
                    .split(x_, key_tile_, x_, columns_, kRoundUp)
                    .reorder(x_, y_, stages.scores.rvars()[0], key_tile_));
    for (Func shares : shares_) {
      shares.compute_at(strip).bound_extent(y_, rows_).vectorize(x_);
      shares.update().reorder(x_, y_, shares.rvars()[0]).vectorize(x_).unroll(y_);
    }
    for (Func total : {stages.peak, stages.total})
      total.compute_at(strip).update().unroll(total.rvars()[0]);
    live_.compute_at(strip).bound_extent(y_, 1).vectorize(x_).update().vectorize(x_);
    live_.update().reorder(x_, live_.rvars()[1], live_.rvars()[0]).unroll(live_.rvars()[1]);
    reach_.compute_at(strip).bound_extent(y_, 1).update().atomic().vectorize(reach_.rvars()[0]);
  }

  void unroll_tile(Stage stage) const {
    stage.vectorize(x_, vector_, kGuard).unroll(x_).unroll(y_).never_partition_all();
  }

  void trim_to_reach(const Halide::Pipeline& pipeline, const AttentionStages& stages) const {
    std::vector<TrimmedLoop> loops{{key_step_.name(), columns_},
                                   {key_tile_.name(), columns_},
                                   {stages.mixed.rvars()[0].name()}};
    for (const Func& shares : shares_) loops.push_back({shares.rvars()[0].name(), lanes_});
    trim_loops(pipeline, strip_.name(), reach_.name(), loops);
  }

  bool splits_keys_;
  int vector_, rows_, columns_;
  Func key_panels_{"key_panels"}, value_panels_{"value_panels"}, live_{"live_keys"},
      reach_{"reach"};
  Var panel_{"panel"}, strip_{"strip"}, tile_{"tile"}, key_tile_{"key_tile"}, key_step_{"key_step"};
  Var element_{"element"};
};

}  // namespace

std::unique_ptr<AttentionSchedule> attention_on_cpu(const AttentionOperands& operands,
                                                    bool splits_keys,
                                                    const Halide::Target& target) {
  return std::make_unique<CpuAttention>(operands, splits_keys, target);
}

}  // namespace autokernel::schedules
