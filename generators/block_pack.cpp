#include "generators/blocks.h"
#include "schedules/ops/blocks.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Block-quantised weights in panels, whose last repeats the last column. A word's bytes are four
// neighbouring weights, and with 4 bits their high halves are the next four.
class BlockPack : public Generator<BlockPack> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  StoredBlocks blocks;
  Output<Buffer<uint32_t, 4>> words{"words"};  // (column in its panel, word, block, panel)
  Output<Buffer<float, 3>> steps{"steps"};     // The scales: (column in its panel, block, panel)
  Output<Buffer<uint8_t, 3>> zeros{"zeros"};

  void generate() {
    const Var lane("lane"), word("word"), block("block"), panel("panel");
    const Expr column =
        min(panel * contract::kPanelWidth + lane, blocks.weights.dim(2).extent() - 1);
    Expr stored = cast<uint32_t>(0), halves = stored;
    for (int byte = 0; byte < 4; ++byte)
      stored = stored | cast<uint32_t>(blocks.weights(4 * word + byte, block, column)) << 8 * byte;
    for (int k = 0; k < 8; ++k)
      halves = halves | (stored >> 4 * k & 15) << 8 * (k % 4) + 4 * (k / 4);
    words(lane, word, block, panel) = select(blocks.bits == 4, halves, stored);
    steps(lane, block, panel) = blocks.scale(block, column, get_target());
    zeros(lane, block, panel) = cast<uint8_t>(blocks.zero_point(block, column));
  }

  void schedule() {
    any_strides(blocks.buffers());
    schedule_block_packing(get_pipeline(), words, steps, zeros, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockPack, block_pack)
