#include "schedules/default_stages.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Stage;
using Halide::TailStrategy;
using Halide::Var;

void default_stage_on_gpu(Stage stage, const ir::Definition& definition,
                          const std::vector<Var>& axes, const Halide::OutputImageParam& output,
                          const DefaultTuning& tuning) {
  if (axes.empty()) {
    stage.gpu_single_thread();
    return;
  }
  order_loops(stage, definition, {}, axes);
  const Var block("ak_block");
  const Var across("ak_across");
  if (axes.size() > 1 && output.dimensions() > 1) {
    const int height = std::max(tuning.group_size / tuning.tile_width, 1);
    const Var down("ak_down");
    Stage tiled = stage.specialize(output.dim(0).extent() >= tuning.tile_width &&
                                   output.dim(1).extent() >= height);
    tiled.gpu_tile(axes[0], axes[1], across, down, tuning.tile_width, height,
                   TailStrategy::GuardWithIf);
    if (axes.size() > 2) {
      fuse_all(tiled, {axes.begin() + 2, axes.end()}, block);
      tiled.gpu_blocks(block);
    }
    tiled.never_partition_all();
  }
  // Narrow shapes, such as a pixel's channels, would leave most of a square tile idle.
  fuse_all(stage, axes, block);
  stage.gpu_tile(block, across, tuning.group_size, TailStrategy::GuardWithIf).never_partition_all();
}

}  // namespace autokernel::schedules
