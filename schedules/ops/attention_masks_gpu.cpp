// One kernel has a thread for each key of a block of rows. The next has a group for each block.
#include "schedules/contract.h"
#include "schedules/ops/attention_tiles.h"

namespace autokernel::schedules {

void schedule_mask_bounds(MaskStages stages, Halide::Func bounds) {
  constexpr auto kRegister = Halide::MemoryType::Register;
  constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
  auto& [kinds, shares, found] = stages;
  const std::vector<Halide::Var> at = kinds.args();
  const Halide::Var thread("thread"), lane = shares.args()[0], which = bounds.args()[0];

  Halide::Func stored = kinds.in(shares).compute_root();
  stored.split(at[0], at[0], thread, MaskStages::kLanes, kGuard)
      .gpu_threads(thread)
      .gpu_blocks(at[0], at[1], at[2])
      .never_partition_all();
  single_point(kinds.compute_at(stored, thread).store_in(kRegister), 0);
  kinds.update().unroll(kinds.rvars()[0]).never_partition_all();

  bounds.bound(which, 0, contract::kMaskBounds)
      .gpu_threads(which)
      .gpu_blocks(at[1], at[2])
      .never_partition_all();
  Halide::Func shared = shares.in().compute_at(bounds, at[1]).gpu_threads(lane);
  single_point(shared, 1);
  single_point(shares.compute_at(shared, lane).store_in(kRegister), 0);
  shares.update().never_partition_all();
  single_point(found.compute_at(bounds, which).store_in(kRegister), 0);
  found.update().unroll(found.rvars()[0], 16);
}

}  // namespace autokernel::schedules
