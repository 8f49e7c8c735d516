#include "schedules/ops/block_tiles.h"

#include "generators/epilogue.h"
#include "generators/narrow_blocks.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// block_matmul on tensor cores, in f16 or bf16. The scales have that type too, and each weight is
// rounded to it once.
class BlockMatmulInTiles : public Generator<BlockMatmulInTiles>, public GemmParameters {
 public:
  GeneratorParam<std::string> types{"types", "f16"};
  GeneratorParam<int> bits{"bits", 4};

  Input<Buffer<uint16_t, 2>> input{"input"};  // (k, row)
  NarrowBlocks blocks;
  Input<Buffer<uint16_t, 2>> residual{"residual"};
  Epilogue epilogue;
  Output<Buffer<uint16_t, 2>> output{"output"};

  void configure() { epilogue.declare(Element::named(types), 1); }

  void generate() {
    const Element element = Element::named(types);
    plan_ = (kind == GemmKind::kDots ? streamed_blocks : staged_blocks)(tuning(), element, bits,
                                                                        get_target());
    const Var column("column"), row("row");
    const Func sums = plan_->product(input, blocks.bytes, [&](const Expr& run, const Expr& own) {
      return blocks.terms(run, own, bits);
    });
    output(column, row) = narrowed_in_pairs(
        element, epilogue(sums(row, column), {column}, residual(column, row), get_target()));
  }

  void schedule() {
    any_strides(epilogue.vectors());
    any_strides({blocks.scales, blocks.zero_points, residual, output});
    plan_->apply(get_pipeline(), output, {"narrow_scales", "zero_points", blocks.has_zero_points});
  }

 private:
  std::unique_ptr<BlockTiles> plan_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockMatmulInTiles, block_tiles)
