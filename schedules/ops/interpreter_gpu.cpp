#include "schedules/contract.h"
#include "schedules/ops/interpreter.h"
#include "schedules/passes/branches.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

// Each thread has some points' slots in its own memory, and all take the same branches.
void interpreter_on_gpu(const Halide::Pipeline& pipeline, Halide::Func slots, Halide::Func output,
                        const Halide::Target& target) {
  constexpr int kPoints = 4;  // They share the work of reading each step.
  constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
  const std::vector<Halide::Var> at = slots.args();
  const Halide::Var point("point"), across("across"), down("down"), step_point("step_point");
  const int group_size = portable_group_size(target);
  const Halide::Expr width =
      clamp((output.output_buffer().width() - 1) / kPoints + 1, 1, group_size);
  // Under a flat grid, Halide could not see which points a thread has.
  output.split(at[0], at[0], point, kPoints, kGuard)
      .gpu_tile(at[0], at[1], across, down, width, group_size / width, kGuard)
      .fuse(at[3], at[4], at[3])
      .gpu_blocks(at[3])
      .never_partition_all();
  slots.compute_at(output, across)
      .store_in(Halide::MemoryType::Stack)
      .bound_storage(at[0], kPoints)
      .bound_extent(at[1], 1)
      .bound(at[2], 0, contract::interpreter::kSlots);
  const int last = slots.num_update_definitions() - 1;
  for (int update = 0; update <= last; ++update)
    slots.update(update).reorder(at[0], slots.rvars(update)[0]).never_partition_all();
  slots.update(last).rename(at[0], step_point);
  branch_outside(pipeline, step_point.name());
}

}  // namespace autokernel::schedules
