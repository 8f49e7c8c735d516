#include "schedules/ops/blocks.h"

#include "schedules/passes/branches.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

void schedule_points_plainly(const Halide::Pipeline& pipeline, const Halide::Func& output,
                             const Halide::Target& target) {
  any_strides({output.output_buffer()});
  if (target.has_gpu_feature()) {
    flat_grid(output, output.args(), portable_group_size(target), 1);
  } else {
    parallel_rows(pipeline, output, 16384);
  }
  take_branches(pipeline);
}

}  // namespace autokernel::schedules
