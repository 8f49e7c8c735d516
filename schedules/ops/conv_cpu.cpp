// A tile of sums stays in registers over a whole patch, whose rows it reads where they lie: in the
// input, or in one copy of it that is padded and has its channels last. A task keeps some pixels'
// input and one panel of weights in the second-level cache.
#include "schedules/ops/conv.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/long_sums.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/registers.h"
#include "schedules/passes/row_starts.h"
#include "schedules/passes/shared_offsets.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::RDom;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;

using contract::kTaskFilters;

// The padded input's extent.
Expr reach_of(const WindowAxis& axis) {
  return (axis.outputs - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
}

class CpuConv final : public ConvSchedule {
 public:
  CpuConv(ConvOperands operands, const GemmTuning& tuning, const Halide::Target& target)
      : operands_(std::move(operands)),
        target_(target),
        packed_(tuning.packed),
        direct_(!tuning.direct.empty()),
        deep_(tuning.deep),
        lanes_(target.natural_vector_size<float>()),
        tile_rows_(tuning.tile_rows > 0 ? tuning.tile_rows : register_tile(target).rows),
        tile_columns_(tuning.tile_columns > 0 ? tuning.tile_columns
                                              : register_tile(target).columns),
        step_(direct_ ? operands_.pixel_step : operands_.channels) {
    if (!direct_) define_copy();
  }

  Func padded() const override {
    const Halide::ImageParam& input = operands_.input;
    const std::vector<Var> at = coordinates(5);
    const Expr element = (at[1] + operands_.across.pad) * step_ + at[0];
    const Expr row = at[2] + operands_.down.pad, image = within(at[3], input.dim(3).extent());
    Func result("padded");
    if (direct_) {
      result(at) = input(within(element, input.width()), 0, within(row, input.dim(2).extent()),
                         image, at[4]);
    } else {
      result(at) = copy_(within(element, reach_of(operands_.across) * step_),
                         within(row, reach_of(operands_.down)), image, at[4]);
    }
    return result;
  }

  Func product(Func place, Func patches, std::vector<Var> at, Expr /*filters*/,
               Expr rows) override {
    const WindowAxis& across = operands_.across;
    // Where a patch's pixels follow each other, its row is one run of channels.
    const Expr is_one_run = across.dilation == 1 && step_ == operands_.channels;
    const Expr run = operands_.channels * select(is_one_run, across.size, 1);
    const Expr runs = select(is_one_run, 1, across.size);
    k_ = RDom(0, run, 0, runs, 0, operands_.down.size, "k");
    const Expr k = within((k_.z * runs + k_.y) * run + k_.x,
                          operands_.channels * across.size * operands_.down.size);
    Expr panel = at[0] / kPanelWidth;
    if (packed_) panel = min(panel, operands_.weights.dim(2).extent() - 1);
    if (!packed_) panels_ = filters_in_panels(operands_.weights, kPanelWidth);
    if (has_narrow_weights()) {
      const std::vector<Var> in = coordinates(4);
      const Expr stored = operands_.weights(
          in[0], in[1], min(in[2], operands_.weights.dim(2).extent() - 1), in[3], 0);
      panels_(in) = operands_.stored_weights.widened(stored, target_);
      panel = at[0] / kPanelWidth;
    }
    const Expr weight = panels_.defined()
                            ? Expr(panels_(at[0] % kPanelWidth, k, panel, at[3]))
                            : operands_.weights(at[0] % kPanelWidth, k, panel, at[3], 0);
    // A ragged last strip repeats its last row.
    sums_(at) += patches(k_.x, k_.y, k_.z, min(at[1], rows - 1), at[2], at[3]) * weight;
    place_ = place;
    return sums_;
  }

  void apply(const Halide::Pipeline& pipeline, const GemmStages& stages) override {
    any_strides({operands_.input, operands_.weights, stages.output.output_buffer()});
    any_strides(stages.addends);
    if (direct_) operands_.input.dim(0).set_stride(1);
    if (packed_) operands_.weights.dim(0).set_stride(1);
    if (!direct_) schedule_copy();
    if (!packed_)
      fill_filter_panels(pipeline, panels_.compute_root().bound(panels_.args()[0], 0, kPanelWidth));
    cut_into_tiles(stages.output);
    if (has_narrow_weights()) {
      const Var column = panels_.args()[0];
      panels_.compute_at(stages.output, tile_)
          .bound(column, 0, kPanelWidth)
          .vectorize(column)
          .never_partition_all();
    }
    sum_in_registers(pipeline, stages.output);
    if (deep_) {
      carry_long_sums(pipeline, {sums_.name(), k_.z.name(), k_.x.name(), 1024});
    } else if (packed_) {
      prefetch_next_panels(pipeline, stages.output);
    }
    const std::vector<Var> at = stages.output.args();
    parallel_tasks(pipeline, stages.output, {task_column_, task_row_, at[2], at[3]});
    if (!deep_) {  // Beside such a sum, the epilogue takes no time.
      version_for_cases(
          pipeline, {sums_.name(), row_.name(), element_.name(), tile_rows_, tile_columns_, lanes_},
          stages.usual);
      if (packed_)
        finish_rows(pipeline, {row_.name(), element_.name(), 1, lanes_}, tile_columns_,
                    stages.frequent, target_);
    }
    vectorize_where_dense(pipeline, element_.name(), with_best_tail(lanes_, target_));
    take_branches(pipeline);
  }

 private:
  // A tile's are widened once for all of a task's pixels.
  bool has_narrow_weights() const { return !operands_.weights.type().is_float(); }

  // (element of a row, row, image, group), with only as much of each image as the patches reach.
  void define_copy() {
    const Halide::ImageParam& input = operands_.input;
    const WindowAxis &across = operands_.across, &down = operands_.down;
    const std::vector<Var> at = coordinates(4);
    const Expr width = clamp(reach_of(across) - across.pad, 0, input.dim(1).extent());
    const Expr row = at[1] - down.pad;
    const auto copy = [&](RDom& points, const Expr& channel, const Expr& x) {
      points.where(row >= 0 && row < input.dim(2).extent());
      copy_(within((x + across.pad) * step_ + channel, reach_of(across) * step_), at[1], at[2],
            at[3]) = input(channel, x, within(row, input.dim(2).extent()), at[2], at[3]);
    };
    copy_(at) = 0.0F;
    pixels_ = RDom(0, step_, 0, select(copies_by_pixel(), width, 0), "pixels");
    copy(pixels_, pixels_.x, pixels_.y);
    RDom planes(0, width, 0, select(copies_by_pixel(), 0, step_), "planes");
    copy(planes, planes.y, planes.x);
  }

  // A network's first layer has these, and vectors can interleave them.
  Expr has_three_planes() const { return step_ == 3 && operands_.input.dim(1).stride() == 1; }

  // Otherwise the channels are too few for a vector, and the inner loop runs along the row.
  Expr copies_by_pixel() const { return step_ >= std::min(lanes_, 8) || has_three_planes(); }

  void schedule_copy() {
    const std::vector<Var> at = copy_.args();
    const Halide::RVar pixel("plane_pixel");
    copy_.compute_root().rename(at[0], element_);
    // The stage that has nothing to copy wakes no threads.
    copy_.update(0).specialize(!copies_by_pixel()).never_partition_all();
    copy_.update(1).specialize(copies_by_pixel()).never_partition_all();
    for (Halide::Stage stage : {Halide::Stage(copy_), copy_.update(0), copy_.update(1)})
      stage.parallel(at[1]).parallel(at[2]).parallel(at[3]).never_partition_all();
    copy_.update(0)
        .specialize(has_three_planes())
        .allow_race_conditions()
        .split(pixels_.y, pixels_.y, pixel, lanes_, kGuard)
        .vectorize(pixel)
        .unroll(pixels_.x)
        .partition(pixels_.y, Halide::Partition::Auto);
    copy_.update(0).rename(pixels_.x, Halide::RVar(element_.name()));
  }

  int task_tiles() const { return std::max(kTaskFilters / tile_columns_, 1); }

  void cut_into_tiles(Func output) {
    const std::vector<Var> at = output.args();
    output.split(at[0], tile_, element_, tile_columns_, kGuard)
        .split(tile_, task_column_, tile_, task_tiles(), kGuard)
        .split(at[1], strip_, row_, tile_rows_, kGuard)
        .split(strip_, task_row_, strip_, max((operands_.task_rows - 1) / tile_rows_ + 1, 1),
               kGuard)
        .reorder(element_, row_, strip_, tile_, task_column_, task_row_)
        .never_partition_all();
    // Its divisions would cost a short patch more than its products do.
    place_.compute_at(output, task_column_)
        .vectorize(place_.args()[0], 8, Halide::TailStrategy::RoundUp)
        .never_partition_all();
  }

  void sum_in_registers(const Halide::Pipeline& pipeline, const Func& output) {
    const std::vector<Var> at = sums_.args();
    const Var vector("vector"), lane("lane");
    single_point(sums_, 2);
    sums_.compute_at(output, strip_)
        .store_in(Halide::MemoryType::Register)
        .align_bounds(at[0], tile_columns_)
        .bound_extent(at[0], tile_columns_)
        .bound_extent(at[1], tile_rows_);
    for (Halide::Stage stage : {Halide::Stage(sums_), sums_.update()}) {
      stage.split(at[0], vector, lane, lanes_, Halide::TailStrategy::RoundUp)
          .vectorize(lane)
          .unroll(vector)
          .unroll(at[1])
          .never_partition_all();
    }
    sums_.update().reorder(lane, vector, at[1], k_.x, k_.y, k_.z);
    accumulate_in_registers(pipeline, sums_.name(), k_.z.name());
    share_row_offsets(pipeline, direct_ ? operands_.input.name() : copy_.name(), k_.z.name());
    fix_row_starts(pipeline, k_.x.name());
  }

  void prefetch_next_panels(const Halide::Pipeline& pipeline, const Func& output) const {
    const Halide::ImageParam& weights = operands_.weights;
    // Halide drops a loop of one iteration.
    const Var& loop = task_tiles() > 1 ? tile_ : task_column_;
    const Expr tile = task_tiles() > 1 ? index_of(tile_.name()) : 0;
    const Expr next = index_of(task_column_.name()) * task_tiles() + tile + 1;
    const Expr first = index_of(output.args()[3].name()) * stride_of(weights, 3) +
                       next * tile_columns_ / kPanelWidth * stride_of(weights, 2);
    const int panels = std::max(tile_columns_ / kPanelWidth, 1);
    split_into_runs(pipeline, k_.x.name(), "run", 32, 4);
    prefetch_during(pipeline, {weights, first, 1, 0, panels * stride_of(weights, 2)}, loop.name(),
                    "run");
  }

  ConvOperands operands_;
  Halide::Target target_;
  bool packed_, direct_, deep_;
  int lanes_, tile_rows_, tile_columns_;
  Expr step_;  // From one pixel to the next.
  RDom k_, pixels_;
  Func copy_{"copy"}, sums_{"sums"}, panels_, place_;
  Var task_column_{"task_column"}, task_row_{"task_row"}, tile_{"tile"};
  Var strip_{"strip"}, row_{"tile_row"}, element_{"element"};
};

}  // namespace

std::unique_ptr<ConvSchedule> conv_on_cpu(const ConvOperands& operands, const GemmTuning& tuning,
                                          const Halide::Target& target) {
  return std::make_unique<CpuConv>(operands, tuning, target);
}

Func filters_in_panels(const Halide::ImageParam& weights, const Expr& width) {
  const std::vector<Var> at = coordinates(4);
  const auto extent = [&](int axis) { return weights.dim(axis).extent(); };
  const Expr tap = quotient(at[1], extent(0)), down = quotient(tap, extent(1));
  Func panels("filter_panels");
  panels(at) =
      weights(within(at[1] - tap * extent(0), extent(0)), within(tap - down * extent(1), extent(1)),
              within(down, extent(2)), clamp(at[2] * width + at[0], 0, extent(3) - 1), at[3]);
  return panels;
}

void fill_filter_panels(const Halide::Pipeline& pipeline, Func panels) {
  const std::vector<Var> at = panels.args();
  parallel_tasks(pipeline, panels.never_partition_all(), {at[2], at[3]});
}

}  // namespace autokernel::schedules
