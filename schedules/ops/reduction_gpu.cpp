#include "schedules/ops/reduction.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/long_sums.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::TailStrategy;
using Halide::Var;

void RowReductions::schedule_on_gpu(Func output) const {
  output.gpu_blocks(at_[0], at_[1], at_[2]).never_partition_all();
  for (Stages each : reductions_) {
    each.shares.compute_at(output, at_[0])
        .gpu_threads(lane_)
        .update()
        .gpu_threads(lane_)
        .never_partition_all();
    each.total.compute_at(output, at_[0]);
  }
}

void across_on_gpu(Func output, Func total, const Halide::Target& target) {
  const std::vector<Var> at = output.args();
  // A flat grid's guard would hide from Halide that a thread has one total.
  const Var across("thread_across"), down("thread_down");
  const int group_size = portable_group_size(target), width = group_size > 64 ? 32 : 16;
  if (at.size() > 3) output.fuse(at[2], at[3], at[2]);
  output.gpu_tile(at[0], at[1], across, down, width, group_size / width, TailStrategy::GuardWithIf)
      .gpu_blocks(at[2])
      .never_partition_all();
  single_point(total, 0);
  total.compute_at(output, across).store_in(Halide::MemoryType::Register);
  total.update().never_partition_all();
}

void schedule_across_in_vectors(Halide::Pipeline pipeline, Func output, Func total,
                                const Expr& adds, Buffers inputs) {
  constexpr int kAcross = 8, kDown = 16;
  const int lanes = 16 / output.type().bytes();
  inputs.push_back(output.output_buffer());
  any_strides(inputs);
  for (const Halide::OutputImageParam& buffer : inputs) whole_vectors(buffer, 0, lanes);
  const std::vector<Var> at = output.args();
  const Var lane("lane"), across("thread_across"), down("thread_down");
  output.split(at[0], at[0], lane, lanes, TailStrategy::RoundUp)
      .vectorize(lane)
      .fuse(at[2], at[3], at[2])
      .gpu_tile(at[0], at[1], across, down, kAcross, kDown, TailStrategy::GuardWithIf)
      .gpu_blocks(at[2])
      .never_partition_all();

  single_point(total, 1);
  total.compute_at(output, across)
      .store_in(Halide::MemoryType::Register)
      .bound_extent(at[0], lanes)
      .vectorize(at[0]);
  const std::vector<Halide::RVar> taps = total.rvars();
  total.update().reorder(at[0], taps[0], taps[1]).vectorize(at[0]).never_partition_all();
  pipeline.add_requirement(!(adds && long_sums_of(total).when), "the window is too large");
  take_branches(pipeline);
}

void sliding_window_on_gpu(Halide::Pipeline pipeline, Func output, Func total, Buffers inputs,
                           const std::vector<Expr>& versions, const WindowTask& task,
                           const Halide::Target& /*target*/) {
  constexpr int kLanes = 4, kPixels = 4;
  inputs.push_back(output.output_buffer());
  any_strides(inputs);
  for (const Halide::OutputImageParam& buffer : inputs) whole_vectors(buffer, 0, kLanes);
  const std::vector<Var> at = output.args();
  const Var lane("lane"), pixel("pixel"), across("thread_across"), down("thread_down");
  output.split(at[0], at[0], lane, kLanes, TailStrategy::RoundUp)
      .split(at[0], at[0], across, max(task.channels / kLanes, 1), TailStrategy::GuardWithIf)
      .split(at[1], at[1], pixel, kPixels, TailStrategy::GuardWithIf)
      .split(at[2], at[2], down, max(task.rows, 1), TailStrategy::GuardWithIf)
      .reorder(lane, pixel, across, down, at[0], at[1], at[2], at[3])
      .fuse(at[0], at[1], at[0])
      .vectorize(lane)
      .unroll(pixel)
      .gpu_threads(across, down)
      .gpu_blocks(at[0], at[2], at[3])
      .never_partition_all();
  Expr has_version = Halide::Internal::const_false();
  for (const Expr& condition : versions) {
    output.specialize(condition);
    has_version = has_version || condition;
  }
  output.specialize_fail("no version suits the window");
  pipeline.add_requirement(has_version && !long_sums_of(total).when, "no version suits the window");
  single_point(total, 2);
  total.compute_at(output, across)
      .store_in(Halide::MemoryType::Register)
      .bound_extent(at[0], kLanes)
      .bound_extent(at[1], kPixels);
  const std::vector<Halide::RVar> taps = total.rvars();
  total.update().reorder(at[0], at[1], taps[0], taps[1]).unroll(taps[0]);
  for (Halide::Stage stage : {Halide::Stage(total), total.update()})
    stage.vectorize(at[0]).unroll(at[1]).never_partition_all();
  take_branches(pipeline);
}

void row_copies_on_gpu(const Func& output, const Halide::Target& target) {
  flat_grid(output, output.args(), portable_group_size(target), 1);
}

void schedule_search(Func output, const Halide::RDom& points, const Halide::Target& target) {
  const Halide::RVar block("block"), thread("thread");
  output.update()
      .allow_race_conditions()
      .split(points.x, block, thread, portable_group_size(target), TailStrategy::GuardWithIf)
      .reorder(output.args()[0], thread, block, points.y, points.z)
      .unroll(output.args()[0])
      .gpu_threads(thread)
      .gpu_blocks(block, points.y, points.z)
      .never_partition_all();
}

}  // namespace autokernel::schedules
