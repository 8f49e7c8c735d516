#include "generators/blocks.h"
#include "schedules/ops/blocks.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Rows of block-quantised weights, in f32.
class BlockGather : public Generator<BlockGather> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  StoredBlocks blocks;
  Input<Buffer<int32_t, 2>> indices{"indices"};
  Input<int> has_indices{"has_indices"};
  Output<Buffer<float, 3>> output{"output"};

  void generate() {
    const Var k("k"), i("i"), j("j");
    const Expr row =
        index_within(branch(has_indices != 0, indices(i, j), i), blocks.weights.dim(2).extent());
    output(k, i, j) = blocks.value(k, row, get_target());
  }

  void schedule() {
    any_strides(blocks.buffers());
    any_strides({indices});
    schedule_points_plainly(get_pipeline(), output, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockGather, block_gather)
