#include "generators/narrow_blocks.h"
#include "schedules/ieee.h"
#include "schedules/ops/block_tiles.h"
#include "schedules/passes/ptx_math.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Block-quantised weights in the type of their scales, for gemm.
class BlockUnpack : public Generator<BlockUnpack> {
 public:
  GeneratorParam<std::string> types{"types", "f16"};
  GeneratorParam<int> bits{"bits", 4};

  NarrowBlocks blocks;
  Output<Buffer<uint16_t, 2>> output{"output"};  // (k, column)

  void generate() {
    const Element element = Element::named(types);
    const Var k("k"), column("column");
    const int per_byte = 8 / bits;
    bytes_(k, column) = blocks.bytes(k, column);
    const Expr byte = bytes_(k / per_byte, column);
    const Expr steps = per_byte == 1 ? byte : select(k % 2 == 0, byte & 15, byte >> 4);
    const auto [scale, zero] = blocks.terms(k / 32, column, bits);
    output(k, column) = narrowed_in_pairs(element, ieee::mul(ieee::sub(raised(steps), raised(zero)),
                                                             element.widened(scale, get_target())));
  }

  void schedule() {
    any_strides({blocks.scales, blocks.zero_points});
    schedule_unpacking(get_pipeline(), blocks.bytes, bytes_, output, bits);
  }

 private:
  Func bytes_{"own_bytes"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockUnpack, block_unpack)
