// The CPU's tiles, and the panels of B that they read.
#include "schedules/ops/gemm.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/transposes.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Var;

RegisterTile register_tile(const Halide::Target& target) {
  const int lanes = target.natural_vector_size<float>();
  // NEON takes A from a register too, and with more rows LLVM spills sums.
  return {lanes >= 8 ? contract::kTileRows : 4,
          std::min((has_32_registers(target) ? 4 : 2) * lanes, contract::kTileColumns)};
}

void fill_panels(const Halide::Pipeline& pipeline, Halide::Func panels,
                 const Halide::ImageParam& matrix, const Halide::Target& target) {
  const std::vector<Var> at = panels.args();
  const Var row(panels.name() + "_row"), down(panels.name() + "_down"), across("across");
  panels.bound(at[0], 0, kPanelWidth);
  panels.specialize(matrix.dim(0).stride() == 1)
      .reorder(at[0], at[2], at[1])
      .rename(at[1], row)
      .vectorize(at[0])
      .never_partition({row});
  panels.rename(at[0], across).rename(at[1], down).never_partition_all();
  // The processor cannot foresee a jump to the next row.
  prefetch_ahead(pipeline, matrix.name(), row.name(), 4);
  transpose_in_registers(pipeline, down.name(), across.name(), target.natural_vector_size<float>());
}

void schedule_packing(const Halide::Pipeline& pipeline, Halide::Func panels,
                      const Halide::ImageParam& matrix, const Halide::Target& target) {
  any_strides({matrix, panels.output_buffer()});
  panels.output_buffer().dim(0).set_bounds(0, kPanelWidth).set_stride(1);
  const Var panel = panels.args()[2];
  const Var task("task");
  panels.split(panel, task, panel, 16, Halide::TailStrategy::GuardWithIf).parallel(task);
  fill_panels(pipeline, panels, matrix, target);
}

}  // namespace autokernel::schedules
