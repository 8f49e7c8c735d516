#include "schedules/ops/interpreter.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Var;

void interpreter_on_cpu(const Halide::Pipeline& pipeline, Halide::Func slots, Halide::Func output,
                        const Halide::Target& target) {
  // The slots that a program uses stay in the first-level cache.
  constexpr int kTile = 512, kTaskTiles = 32;
  constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
  const int lanes = target.natural_vector_size<float>();
  const std::vector<Var> at = output.args();
  const Var element("element"), row("row"), tile("tile"), strip("strip"), step_row("step_row");
  const Expr width = max(output.output_buffer().width(), 1);
  const Expr across = (width - 1) / kTile + 1;
  const Expr rows = kTile / clamp((width + lanes - 1) / lanes * lanes, lanes, kTile);
  output.split(at[0], at[0], element, kTile, kGuard)
      .split(at[0], at[0], tile, min(across, kTaskTiles), kGuard)
      .split(at[1], at[1], row, rows, kGuard)
      .split(at[1], at[1], strip, max(kTaskTiles / across, 1), kGuard)
      .reorder(element, row, tile, strip, at[0], at[1])
      .never_partition_all();
  parallel_tasks(pipeline, output, at);
  slots.compute_at(output, tile).align_storage(at[0], lanes);
  const int last = slots.num_update_definitions() - 1;
  for (int update = 0; update < last; ++update) {
    slots.update(update)
        .reorder(at[0], at[1], slots.rvars(update)[0])
        .rename(at[0], element)
        .never_partition_all();
  }
  slots.update(last)
      .reorder(at[0], at[1], slots.rvars(last)[0])
      .rename(at[1], step_row)
      .vectorize(at[0], lanes, Halide::TailStrategy::RoundUp)
      .never_partition_all();
  DenseVectors vectors = with_best_tail(lanes, target);
  vectors.broadcasts = true;
  vectorize_where_dense(pipeline, element.name(), vectors);
  branch_outside(pipeline, step_row.name());
}

}  // namespace autokernel::schedules
