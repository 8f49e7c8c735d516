#include "schedules/ops/reduction.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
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
  vectorize_where_dense(pipeline, element.name(), {target.natural_vector_size(output.type())});
}

}  // namespace

void RowReductions::schedule_on_cpu(const Halide::Pipeline& pipeline, Func output,
                                    const Expr& is_dense) const {
  const Var element("element"), row("row");
  Expr terms = length_;
  for (const Expr& rows : rows_) terms *= rows;
  output.split(at_[0], at_[0], row, max(4096 / max(terms, 1), 1), kGuard).never_partition_all();
  parallel_tasks(pipeline, output, at_);
  for (auto [shares, total, adds] : reductions_) {
    shares.compute_at(output, row).vectorize(lane_).update().vectorize(lane_).specialize(is_dense);
    total.compute_at(output, row).update().unroll(total.rvars()[0]);
    total.update(1).unscheduled();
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

void row_copies_on_cpu(const Halide::Pipeline& pipeline, Func output,
                       const Halide::ImageParam& source, const Halide::Target& target) {
  const RowTasks loops = parallel_rows(pipeline, output, 32768);
  output.specialize(source.dim(0).stride() == 1);
  vectorize_elements(pipeline, loops.element, output, target);
}

}  // namespace autokernel::schedules
