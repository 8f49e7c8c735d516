#include "generators/blocks.h"
#include "generators/epilogue.h"
#include "schedules/ops/blocks.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// block_matmul for a GPU, on the weights as they are stored.
class PlainBlockMatmul : public Generator<PlainBlockMatmul> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<float, 2>> input{"input"};
  StoredBlocks blocks;
  Input<Buffer<float, 2>> residual{"residual"};
  Epilogue epilogue;
  Input<int> depth{"depth"};
  Output<Buffer<float, 2>> output{"output"};

  void configure() { epilogue.declare(Element::named(types), 1); }

  void generate() {
    const Var column("column"), row("row"), block("b");
    const RDom all(0, blocks.weights.dim(1).extent(), "all");
    RDom k(0, blocks.block_size(), "k");
    const Expr place = block * blocks.block_size() + k;
    k.where(place < depth);
    Func block_sum("block_sum"), sum("sum");
    block_sum(column, row, block) +=
        input(within(place, input.width()), row) *
        cast<float>(blocks.weight(k, block, column) - blocks.zero_point(block, column));
    sum(column, row) += block_sum(column, row, all) * blocks.scale(all, column, get_target());
    output(column, row) = epilogue(sum(column, row), {column}, residual(column, row), get_target());
  }

  void schedule() {
    any_strides(blocks.buffers());
    any_strides(epilogue.vectors());
    any_strides({input, residual});
    schedule_points_plainly(get_pipeline(), output, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::PlainBlockMatmul, block_matmul_plain)
