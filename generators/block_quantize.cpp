#include "generators/rounding.h"
#include "schedules/ops/blocks.h"
#include "schedules/passes/word_dots.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A matmul's input in int8, with a step for each block. Past the input's ends it is zeros.
class BlockQuantize : public Generator<BlockQuantize> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<float, 2>> input{"input"};
  Input<int> depth{"depth"}, bits{"bits"}, block_parts{"block_parts"},
      has_zero_points{"has_zero_points"};
  Output<Buffer<int8_t, 4>> bytes{"bytes"};  // (k in its part of 16, part, block, row)
  // (which, row, block): where a block's sums start, for each unit of a zero point if there are
  // any, and the bits of its step.
  Output<Buffer<int32_t, 3>> factors{"factors"};

  void generate() {
    const Var k("k"), part("part"), block("block"), row("row"), which("which");
    const Expr parts = max(block_parts, 1), size = parts * contract::kSmallestBlock;
    const RDom all(0, contract::kSmallestBlock, 0, parts, "all");
    RDom given(0, depth, "given");
    given.where(row < input.height());
    stages_.padded(k, row) = 0.0F;
    stages_.padded(given, row) = input(within(given, input.width()), within(row, input.height()));
    const auto element = [&](const Expr& lane, const Expr& of_part) {
      return stages_.padded(block * size + of_part * contract::kSmallestBlock + lane, row);
    };
    // As bits, NaN is the largest, and so reaches the result.
    stages_.largest(block, row) = 0;
    stages_.largest(block, row) =
        max(stages_.largest(block, row), magnitude_bits(element(all.x, all.y)));
    const Expr top = float_of(max(stages_.largest(block, row), bits_of(0x1p-120F)));
    stages_.inverse(block, row) = ieee::div(127.0F, top);
    const auto rounded = [&](const Expr& lane, const Expr& of_part) {
      return rounded_within(ieee::mul(element(lane, of_part), stages_.inverse(block, row)), -127.0F,
                            127.0F);
    };
    bytes(k, part, block, row) = cast<int8_t>(rounded(k, part));
    stages_.totals(block, row) += cast<uint32_t>(rounded(all.x, all.y));
    const Expr total = cast<int>(stages_.totals(block, row) -
                                 cast<uint32_t>(size) * cast<uint32_t>(bits_of(kIntegerRounder)));
    const Expr middle = select(bits == 4, 8, 128 - dot_offset(8, get_target()));
    // A tiny step would make subnormals, which Intel's processors are slow at.
    const Expr step =
        select(stages_.largest(block, row) == 0, 0, bits_of(ieee::mul(top, 1.0F / 127)));
    factors(which, row, block) =
        mux(which, {-total * select(has_zero_points != 0, 1, middle), step});
  }

  void schedule() {
    any_strides({input});
    stages_.bytes = bytes, stages_.factors = factors;
    schedule_block_quantizing(get_pipeline(), stages_, get_target());
  }

 private:
  QuantizingStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockQuantize, block_quantize)
