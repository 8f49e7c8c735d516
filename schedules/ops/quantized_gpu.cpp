#include "schedules/ops/quantized.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::Var;

void schedule_columns_on_gpu(Func columns, const Halide::Target& target) {
  const std::vector<Var> at = columns.args();
  columns.compute_root()
      .align_storage(at[0], 4)
      .bound(at[2], 0, 4)
      .unroll(at[2])
      .reorder(at[2], at[0], at[1]);
  flat_grid(columns, {at[0], at[1]}, portable_group_size(target), 1);
}

void round_each_product(const Halide::Pipeline& pipeline) {
  add_pass(pipeline, [](const Stmt& statement) {
    return replace_gpu_kernels(statement, [](const ir::For* kernel) {
      return replace_nodes<ir::Call>(Stmt(kernel), [](const ir::Call* op) {
        return op->is_intrinsic(ir::Call::strict_mul)
                   ? ptx_function(op->type, "mul.rn.f32 $r, $0, $1;", op->args)
                   : Expr(op);
      });
    });
  });
}

void schedule_steps_on_gpu(Func range, const std::vector<Func>& results) {
  const Var block("block"), thread("thread");
  Func stored = range.in().compute_root();
  stored.split(Var::outermost(), Var::outermost(), block, 1)
      .split(block, block, thread, 1)
      .gpu_blocks(block)
      .gpu_threads(thread);
  range.compute_at(stored, thread);
  for (Func each : results) each.gpu_single_thread();
}

// A block has a row.
void schedule_ranges_on_gpu(const Halide::ImageParam& input, Func shares, Func range, Func ends) {
  const std::vector<Var> at = ends.args();
  const Var lane = shares.args()[0];
  any_strides({input, ends.output_buffer()});

  ends.bound(at[0], 0, 2).gpu_threads(at[0]).gpu_blocks(at[1], at[2], at[3]).never_partition_all();
  range.compute_at(ends, at[0]).update(0).unscheduled();
  range.update(1).unscheduled();
  Func shared = shares.in();
  shared.compute_at(ends, at[1]).gpu_threads(lane);
  shares.compute_at(shared, lane)
      .store_in(Halide::MemoryType::Register)
      .update()
      .never_partition_all();
  single_point(shared, 1);
  single_point(shares, 0);
  single_point(range, 0);
}

}  // namespace autokernel::schedules
