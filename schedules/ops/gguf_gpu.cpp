// Neighbouring threads have a panel's columns, so they read its words side by side.
#include "schedules/ops/gguf.h"
#include "schedules/passes/branches.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::Var;

int gguf_sharers(const Halide::Target& target) {
  return (target.has_feature(Halide::Target::CUDA) ? 2 : 1) * portable_group_size(target) /
         kPanelWidth;
}

void schedule_gguf_shares(const Halide::Pipeline& pipeline, Func shares, Func sums, Func output,
                          const Expr& is_dense, const Halide::Target& target) {
  const std::vector<Var> at = output.args();
  const Var &column = at[0], &row = at[1], sharer = shares.args()[1], panel("panel");
  output.split(column, panel, column, kPanelWidth, Halide::TailStrategy::GuardWithIf)
      .reorder(column, row, panel)
      .gpu_threads(column)
      .gpu_blocks(row, panel)
      .never_partition_all();
  sums.compute_at(output, column).update().unroll(sums.rvars()[0]);
  Func shared = shares.in();
  shared.compute_at(output, row)
      .bound_extent(column, kPanelWidth)
      .bound(sharer, 0, gguf_sharers(target))
      .gpu_threads(column, sharer);
  single_point(shared, 2);
  single_point(shares, 0);
  shares.compute_at(shared, column).store_in(Halide::MemoryType::Register);
  shares.update().never_partition_all();
  // OpenCL's compilers are slow over the second version.
  if (target.has_feature(Halide::Target::CUDA)) shares.update().specialize(is_dense);
  take_branches(pipeline);
}

void schedule_gguf_packing_on_gpu(const Halide::Pipeline& pipeline, const Func& words,
                                  const Func& halves, const Halide::Target& target) {
  for (const Func& each : {words, halves}) {
    any_strides({each.output_buffer()});
    flat_grid(each, each.args(), portable_group_size(target), 1);
  }
  take_branches(pipeline);
}

}  // namespace autokernel::schedules
