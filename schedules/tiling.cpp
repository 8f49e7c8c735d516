#include "schedules/tiling.h"

#include "schedules/passes/parallel_loops.h"

namespace autokernel::schedules {

using Halide::Expr;
using Halide::TailStrategy;
using Halide::Var;

void fuse_all(Halide::Stage stage, const std::vector<Var>& loops, const Var& fused) {
  // From the outside in, so that each index costs one division and no product of extents.
  if (loops.size() == 1) stage.rename(loops[0], fused);
  for (size_t i = loops.size() - 1; i > 0; --i) {
    stage.fuse(loops[i - 1], i + 1 == loops.size() ? loops[i] : fused, fused);
  }
}

void parallel_tasks(const Halide::Pipeline& pipeline, Halide::Func output,
                    const std::vector<Var>& loops) {
  for (const Var& loop : loops) output.parallel(loop).never_partition({loop});
  collapse_parallel_loops(pipeline);
}

RowTasks parallel_rows(const Halide::Pipeline& pipeline, Halide::Func output,
                       const Expr& longest_row) {
  constexpr int kTaskElements = 32768;
  RowTasks loops;
  const std::vector<Var> axes = output.args();
  const Expr width = output.output_buffer().dim(0).extent();
  const Expr rows = max(1, kTaskElements / clamp(width, 1, longest_row));
  output.split(axes[0], axes[0], loops.element, longest_row, TailStrategy::GuardWithIf)
      .split(axes[1], axes[1], loops.row, rows, TailStrategy::GuardWithIf)
      .reorder(loops.element, loops.row, axes[0], axes[1]);
  output.never_partition({loops.row});
  parallel_tasks(pipeline, output, axes);
  return loops;
}

int portable_group_size(const Halide::Target& target) {
  return target.has_feature(Halide::Target::CUDA) ? 256 : 64;
}

int wide_lanes(const Halide::Target& target, int bytes) {
  return target.has_feature(Halide::Target::Metal) ? 4 : 16 / bytes;
}

Var flat_grid(Halide::Func output, const std::vector<Var>& loops, int group_size, int repeats) {
  const Var point("point");
  const Var block("block");
  const Var repeat("repeat");
  Var thread("thread");
  fuse_all(output, loops, point);
  output.split(point, block, point, group_size * repeats, TailStrategy::GuardWithIf)
      .split(point, repeat, thread, group_size)
      .reorder(repeat, thread, block)
      .unroll(repeat)
      .gpu_blocks(block)
      .gpu_threads(thread)
      .never_partition_all();
  return thread;
}

}  // namespace autokernel::schedules
