// A thread writes one vector, from one load of bytes.
#include "schedules/ops/block_tiles.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/ptx_math.h"

namespace autokernel::schedules {

void schedule_unpacking(const Halide::Pipeline& pipeline, const Halide::ImageParam& stored,
                        Halide::Func bytes, Halide::Func output, int bits) {
  constexpr int kLanes = 8, kAcross = 64, kDown = 4;
  any_strides({stored, output.output_buffer()});
  whole_vectors(stored, 0, bits);
  whole_vectors(output.output_buffer(), 0, kLanes);
  const std::vector<Halide::Var> at = output.args();
  const Halide::Var lane("lane"), across("thread_across"), down("thread_down");
  output.split(at[0], at[0], lane, kLanes, Halide::TailStrategy::RoundUp)
      .vectorize(lane)
      .gpu_tile(at[0], at[1], across, down, kAcross, kDown, Halide::TailStrategy::GuardWithIf)
      .never_partition_all();
  single_point(bytes, 1);
  bytes.compute_at(output, across)
      .store_in(Halide::MemoryType::Register)
      .bound_extent(at[0], bits)
      .vectorize(at[0]);
  take_branches(pipeline);
  round_in_pairs(pipeline);
}

}  // namespace autokernel::schedules
