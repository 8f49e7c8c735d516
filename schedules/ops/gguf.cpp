#include "schedules/ops/gguf.h"

#include "schedules/passes/branches.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

void schedule_gguf_decoding(const Halide::Pipeline& pipeline, Halide::Func output,
                            const Halide::Target& target) {
  if (target.has_gpu_feature()) {
    // A group's columns share their lines of the panel.
    const std::vector<Halide::Var> at = output.args();
    const Halide::Var k("own_k"), column("own_column"), line("line");
    output.tile(at[0], at[1], k, column, 32, kPanelWidth, Halide::TailStrategy::GuardWithIf)
        .split(column, line, column, 8)
        .reorder(column, k, line)
        .gpu_threads(k, line)
        .gpu_blocks(at[0], at[1])
        .never_partition_all();
  } else {
    parallel_rows(pipeline, output, 16384);
  }
  take_branches(pipeline);
}

}  // namespace autokernel::schedules
