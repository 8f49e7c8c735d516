#include "schedules/contract.h"
#include "schedules/ops/interpreter.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

// Each thread has one point's slots in its own memory, and all take the same branches.
void interpreter_on_gpu(const Halide::Pipeline& /*pipeline*/, Halide::Func slots,
                        Halide::Func output, const Halide::Target& target) {
  const std::vector<Halide::Var> at = slots.args();
  const Halide::Var across("across"), down("down");
  const int group_size = portable_group_size(target);
  const Halide::Expr width = clamp(output.output_buffer().width(), 1, group_size);
  // Under a flat grid, Halide could not see that a thread has one point.
  output
      .gpu_tile(at[0], at[1], across, down, width, group_size / width,
                Halide::TailStrategy::GuardWithIf)
      .fuse(at[3], at[4], at[3])
      .gpu_blocks(at[3])
      .never_partition_all();
  slots.compute_at(output, across)
      .store_in(Halide::MemoryType::Stack)
      .bound_extent(at[0], 1)
      .bound_extent(at[1], 1)
      .bound(at[2], 0, contract::interpreter::kSlots);
  for (int update = 0; update < slots.num_update_definitions(); ++update)
    slots.update(update).never_partition_all();
}

}  // namespace autokernel::schedules
