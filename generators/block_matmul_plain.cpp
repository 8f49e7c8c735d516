#include "generators/blocks.h"
#include "generators/epilogue.h"
#include "schedules/default.h"
#include "schedules/passes/branches.h"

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
    const Var column("column"), row("row");
    const RDom k(0, input.width(), "k");
    Func sum("sum");
    sum(column, row) += input(k, row) * blocks.value(k, column, get_target());
    output(column, row) = epilogue(sum(column, row), {column}, residual(column, row), get_target());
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
