#include "schedules/ops/reduction.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/long_sums.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;

// The totals that stay in the first-level cache at a time.
constexpr int kBlock = 512;

void vectorize_elements(const Halide::Pipeline& pipeline, const Var& element, const Func& output,
                        const Halide::Target& target) {
  vectorize_where_dense(pipeline, element.name(),
                        with_best_tail(target.natural_vector_size(output.type()), target));
}

}  // namespace

void RowReductions::schedule_on_cpu(const Halide::Pipeline& pipeline, Func output,
                                    const Expr& is_dense) const {
  // The sums of short rows are long chains, which overlap if several rows take each step together.
  constexpr int kRowsTogether = 8;
  const Var element("element"), row("row"), some("some_rows");
  Expr terms = length_;
  for (const Expr& rows : rows_) terms *= rows;
  const Expr task_rows = max(4096 / max(terms, 1), 1);
  output.split(at_[0], at_[0], row, task_rows, kGuard)
      .split(row, some, row, min(task_rows, kRowsTogether), kGuard)
      .never_partition_all();
  parallel_tasks(pipeline, output, at_);
  for (auto [shares, total, adds] : reductions_) {
    for (Func each : {shares, total}) {
      each.compute_at(output, some).bound_storage(at_[0], kRowsTogether).never_partition_all();
      for (int update = 0; update < each.num_update_definitions(); ++update)
        each.update(update).never_partition_all();
    }
    shares.vectorize(lane_).update().vectorize(lane_).specialize(is_dense);
    total.update().unroll(total.rvars()[0]);

    if (!rows_.empty()) carry_if_adding(pipeline, total, 1, adds, target_);
  }
  if (output.args().size() == at_.size()) return;
  output.rename(output.args()[0], element);
  vectorize_elements(pipeline, element, output, target_);
}

void across_on_cpu(const Halide::Pipeline& pipeline, Func output, Func total,
                   const Halide::Target& target, const Expr& dense) {
  const std::vector<Var> at = output.args();
  total.update().never_partition_all();
  const Var element("element"), point("point");
  const Expr terms = total.update().get_schedule().rvars()[0].extent;
  const Expr points =
      max(4096 / clamp(output.output_buffer().width(), 1, kBlock) / clamp(terms / 8, 1, 4096), 1);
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
  vectorize_elements(pipeline, element, total, target);
}

void schedule_across_in_registers(const Halide::Pipeline& pipeline, Func output, Func total,
                                  const Expr& adds, Buffers inputs,
                                  const std::vector<Halide::Expr>& usual,
                                  const Halide::Target& target) {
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
  const Expr width = output.output_buffer().width();
  for (const Expr& condition : usual) {
    Halide::Stage fast = output.specialize(condition);
    // Longer runs share the taps' loops among more totals, unless too many are computed twice.
    if (lanes >= 8)
      in_runs(fast.specialize(width % (2 * kFewestTotals) == 0 || width > 8 * kFewestTotals),
              2 * kFewestTotals);
    if (lanes >= 8) in_runs(fast.specialize(width < kFewestTotals), kFewestTotals / 2);
    in_runs(fast, kFewestTotals);
  }
  in_runs(output, kFewestTotals);
  single_point(total, 1);
  total.compute_at(output, some).store_in(Halide::MemoryType::Register);
  std::vector<Halide::VarOrRVar> loops{at[0]};
  for (const Halide::RVar& each : total.rvars()) loops.emplace_back(each);
  in_vectors(total);
  in_vectors(total.update().reorder(loops));
  carry_if_adding(pipeline, total, 0, adds, target);
  take_branches(pipeline);
}

void sliding_window_on_cpu(Halide::Pipeline pipeline, Func output, Func total, Buffers inputs,
                           const std::vector<Expr>& versions, const WindowTask& task,
                           const Halide::Target& target) {
  // Networks' images are often a multiple of 7 wide. The rows share the work on a strip's columns.
  constexpr int kPixels = 7, kFewestLanes = 8;
  inputs.push_back(output.output_buffer());
  any_strides(inputs);
  for (Halide::OutputImageParam& buffer : inputs) buffer.dim(0).set_stride(1);
  const std::vector<Var> at = output.args();
  const Var some("some"), part("part"), strip("strip"), row("row");
  const int lanes = target.natural_vector_size<float>();
  const Expr width = output.output_buffer().width();
  output.split(at[1], strip, at[1], kPixels, kGuard)
      .split(at[2], at[2], row, max(task.rows, 1), kGuard)
      .never_partition_all();
  const auto in_runs = [&](Halide::Stage stage, int totals) {
    stage.split(at[0], some, at[0], totals, Halide::TailStrategy::ShiftInwards)
        .split(some, part, some, max((task.channels + totals - 1) / totals, 1), kGuard)
        .reorder(at[0], at[1], some, row, strip, part)
        .parallel(part)
        .vectorize(at[0])
        .unroll(at[1])
        .never_partition_all();
  };
  parallel_tasks(pipeline, output, {at[2], at[3]});
  Expr has_version = Halide::Internal::const_false();
  for (const Expr& condition : versions) {
    Halide::Stage version = output.specialize(condition);
    if (lanes > kFewestLanes) in_runs(version.specialize(width < lanes), kFewestLanes);
    in_runs(version, lanes);
    has_version = has_version || condition;
  }
  output.specialize_fail("no version suits the window");
  pipeline.add_requirement(has_version && width >= kFewestLanes && !long_sums_of(total).when,
                           "no version suits the window");
  single_point(total, 2);
  total.compute_at(output, some)
      .store_in(Halide::MemoryType::Register)
      .bound_extent(at[1], kPixels);
  const std::vector<Halide::RVar> taps = total.rvars();
  total.update().reorder(at[0], at[1], taps[0], taps[1]).unroll(taps[0]);
  for (Halide::Stage stage : {Halide::Stage(total), total.update()})
    stage.vectorize(at[0]).unroll(at[1]).never_partition_all();
  take_branches(pipeline);
}

void row_copies_on_cpu(const Halide::Pipeline& pipeline, Func output,
                       const Halide::ImageParam& source, const Halide::Target& target) {
  const RowTasks loops = parallel_rows(pipeline, output, 32768);
  output.specialize(source.dim(0).stride() == 1);
  vectorize_elements(pipeline, loops.element, output, target);
}

}  // namespace autokernel::schedules
