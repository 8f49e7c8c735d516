#include "generators/blocks.h"
#include "generators/epilogue.h"
#include "generators/stored.h"
#include "schedules/default.h"
#include "schedules/passes/branches.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// block_matmul for a GPU, on the weights as they are stored.
class PlainBlockMatmul : public Generator<PlainBlockMatmul> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> input{"input"};
  StoredBlocks blocks;
  Input<Buffer<>> residual{"residual"};
  Epilogue epilogue;
  Output<Buffer<>> output{"output"};

  void configure() {
    epilogue.declare(Element::named(types), 1);
    declare(Element::named(types), 2, input, residual, output);
  }

  void generate() {
    const StoredFloats floats(types, get_target());
    const Var column("column"), row("row");
    const RDom k(0, input.width(), "k");
    Func sum("sum");
    sum(column, row) += floats.read(input(k, row)) * blocks.value(k, column, get_target());
    output(column, row) =
        floats.written(epilogue(sum(column, row), {column}, residual(column, row), get_target()));
  }

  void schedule() {
    any_strides(blocks.buffers());
    any_strides(epilogue.vectors());
    any_strides({input, residual});
    any_strides({output});
    schedule_by_default(get_pipeline(), get_target());
    take_branches(get_pipeline());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::PlainBlockMatmul, block_matmul_plain)
