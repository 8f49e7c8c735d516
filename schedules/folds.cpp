#include "schedules/folds.h"

#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::RDom;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;

// The smallest group that phones allow.
constexpr int kGroupSize = 64;

// The totals that a CPU keeps in its first-level cache at a time.
constexpr int kBlock = 512;

void vectorize_elements(const Halide::Pipeline& pipeline, const Var& element, const Func& output,
                        const Halide::Target& target) {
  vectorize_where_dense(pipeline, element.name(), {target.natural_vector_size(output.type())});
}

}  // namespace

RowFolds::RowFolds(std::vector<Var> at, Expr length, Expr rows, const Halide::Target& target)
    : at_(std::move(at)),
      length_(std::move(length)),
      rows_(std::move(rows)),
      target_(target),
      lanes_(target.has_gpu_feature() ? kGroupSize : target.natural_vector_size<float>()) {}

Func RowFolds::fold(const std::string& name, const Fold& how, const Term& term) {
  const bool on_gpu = target_.has_gpu_feature();
  const auto term_at = [&](const Expr& place, const Expr& row) {
    return term(unsafe_promise_clamped(place, 0, length_ - 1), row);
  };
  const auto in_lane = [&](const Expr& lane) {
    std::vector<Expr> at{lane};
    at.insert(at.end(), at_.begin(), at_.end());
    return at;
  };
  Func shares(name + "_shares"), total(name);
  RDom steps(0, (length_ + (on_gpu ? lanes_ - 1 : 0)) / lanes_, 0, rows_, name + "_step");
  const Expr place = steps.x * lanes_ + lane_;
  if (on_gpu) steps.where(place < length_);
  shares(in_lane(lane_)) = how.start;
  shares(in_lane(lane_)) = how.combine(shares(in_lane(lane_)), term_at(place, steps.y));

  const RDom lanes(0, lanes_, name + "_lane");
  total(at_) = how.start;
  total(at_) = how.combine(total(at_), shares(in_lane(lanes)));
  if (!on_gpu) {
    const RDom tail(0, length_ % lanes_, 0, rows_, name + "_tail");
    total(at_) = how.combine(total(at_), term_at(length_ / lanes_ * lanes_ + tail.x, tail.y));
  }
  folds_.push_back({shares, total});
  return total;
}

void RowFolds::schedule(const Halide::Pipeline& pipeline, Func output,
                        const Halide::ImageParam& input) const {
  any_strides({input, output.output_buffer()});
  const bool has_rows = output.args().size() > at_.size();
  const Var element("element"), row("row");
  if (target_.has_gpu_feature()) {
    if (has_rows) {
      output.split(output.args()[0], element, lane_, lanes_, kGuard)
          .reorder(element, lane_)
          .gpu_threads(lane_);
    }
    output.gpu_blocks(at_[0], at_[1], at_[2]).never_partition_all();
    for (auto [shares, total] : folds_) {
      shares.compute_at(output, at_[0])
          .gpu_threads(lane_)
          .update()
          .gpu_threads(lane_)
          .never_partition_all();
      total.compute_at(output, at_[0]);
    }
    return;
  }
  output.split(at_[0], at_[0], row, max(4096 / max(length_ * rows_, 1), 1), kGuard)
      .never_partition_all();
  parallel_tasks(pipeline, output, at_);
  for (auto [shares, total] : folds_) {
    shares.compute_at(output, row)
        .vectorize(lane_)
        .update()
        .vectorize(lane_)
        .specialize(input.dim(0).stride() == 1);
    total.compute_at(output, row).update().unroll(total.rvars()[0]);
    total.update(1).unscheduled();
  }
  if (!has_rows) return;
  output.rename(output.args()[0], element);
  vectorize_elements(pipeline, element, output, target_);
}

void schedule_across(const Halide::Pipeline& pipeline, Func output, Func total,
                     const Halide::Target& target, const Expr& dense) {
  any_strides({output.output_buffer()});
  const std::vector<Var> at = output.args();
  total.update().never_partition_all();
  if (target.has_gpu_feature()) {
    // A flat grid's guard would hide from Halide that a thread has one total.
    const Var across("thread_across"), down("thread_down");
    const int group_size = portable_group_size(target), width = group_size > 64 ? 32 : 16;
    if (at.size() > 3) output.fuse(at[2], at[3], at[2]);
    output.gpu_tile(at[0], at[1], across, down, width, group_size / width, kGuard)
        .gpu_blocks(at[2])
        .never_partition_all();
    single_point(total, 0);
    total.compute_at(output, across).store_in(Halide::MemoryType::Register);
  } else {
    const Var element("element"), point("point");
    const Expr points = max(4096 / clamp(output.output_buffer().width(), 1, kBlock), 1);
    output.split(at[0], at[0], element, kBlock, kGuard)
        .split(at[1], at[1], point, points, kGuard)
        .reorder(element, point, at[0], at[1])
        .never_partition_all();
    parallel_tasks(pipeline, output, at);
    std::vector<Halide::VarOrRVar> loops{element};
    for (const Halide::RVar& each : total.rvars()) loops.emplace_back(each);
    total.compute_at(output, point).bound_storage(at[0], kBlock).rename(at[0], element);
    total.update().rename(at[0], element).reorder(loops);
    if (dense.defined()) total.update().specialize(dense);
    vectorize_elements(pipeline, element, output, target);
  }
  take_branches(pipeline);
}

void schedule_across_in_registers(const Halide::Pipeline& pipeline, Func output, Func total,
                                  Buffers inputs, const Expr& usual, const Halide::Target& target) {
  constexpr int kFewestTotals = 32;
  inputs.push_back(output.output_buffer());
  any_strides(inputs);
  for (Halide::OutputImageParam& buffer : inputs) buffer.dim(0).set_stride(1);
  const std::vector<Var> at = output.args();
  const Var some("some");
  const int lanes = target.natural_vector_size<float>();
  const auto in_vectors = [&](Halide::Stage stage) {
    stage.vectorize(at[0], lanes, Halide::TailStrategy::RoundUp)
        .unroll(at[0])
        .never_partition_all();
  };
  const auto in_runs = [&](Halide::Stage stage, int totals) {
    in_vectors(stage.split(at[0], some, at[0], totals, Halide::TailStrategy::ShiftInwards));
  };
  parallel_tasks(pipeline, output, {at.begin() + 2, at.end()});
  Halide::Stage fast = output.specialize(usual);
  // Longer runs share the taps' loops among more totals, unless too many are computed twice.
  const Expr width = output.output_buffer().width();
  if (lanes >= 8)
    in_runs(fast.specialize(width % (2 * kFewestTotals) == 0 || width > 8 * kFewestTotals),
            2 * kFewestTotals);
  in_runs(fast, kFewestTotals);
  in_runs(output, kFewestTotals);
  single_point(total, 1);
  total.compute_at(output, some).store_in(Halide::MemoryType::Register);
  std::vector<Halide::VarOrRVar> loops{at[0]};
  for (const Halide::RVar& each : total.rvars()) loops.emplace_back(each);
  in_vectors(total);
  in_vectors(total.update().reorder(loops));
  take_branches(pipeline);
}

void schedule_row_copies(const Halide::Pipeline& pipeline, Func output,
                         const Halide::ImageParam& source, const Halide::Target& target) {
  any_strides({output.output_buffer()});
  if (target.has_gpu_feature()) {
    flat_grid(output, output.args(), portable_group_size(target), 1);
    return;
  }
  const RowTasks loops = parallel_rows(pipeline, output, 32768);
  output.specialize(source.dim(0).stride() == 1);
  vectorize_elements(pipeline, loops.element, output, target);
}

}  // namespace autokernel::schedules
