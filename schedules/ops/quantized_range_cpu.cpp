#include "schedules/ops/quantized.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

void schedule_ranges(const Halide::Pipeline& pipeline, const Halide::ImageParam& input,
                     Halide::Func shares, Halide::Func range, Halide::Func ends) {
  const std::vector<Halide::Var> at = ends.args();
  any_strides({input, ends.output_buffer()});
  ends.bound(at[0], 0, 2).unroll(at[0]).never_partition_all();
  parallel_tasks(pipeline, ends, {at.begin() + 1, at.end()});
  range.compute_at(ends, at[1]).update().atomic().vectorize(range.rvars()[0]);
  range.update(1).unscheduled();
  const Halide::Var lane = shares.args()[0];
  shares.compute_at(ends, at[1]).store_in(Halide::MemoryType::Register).vectorize(lane);
  shares.update().vectorize(lane).never_partition_all().specialize(input.dim(0).stride() == 1);
}

}  // namespace autokernel::schedules
