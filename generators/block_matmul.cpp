#include "generators/block_panels.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A matmul of floats by block-quantised weights.
class BlockMatmul : public Generator<BlockMatmul> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> bits{"bits", 4};
  GeneratorParam<bool> one_row{"one_row", false};

  Input<Buffer<float, 2>> input{"input"};
  BlockPanels panels;
  BlockResult result;
  Input<int> depth{"depth"};
  Output<Buffer<float, 2>> output{"output"};

  void configure() { result.epilogue.declare(Element::named(types), 1); }

  void generate() {
    const Var line("within_strip"), strip("input_strip");
    stages_.padded(k_, line, part_, strip) = 0.0F;
    strip_rows_ = block_tile(stages_, one_row, get_target()).rows;
    RDom given(0, contract::kSmallestBlock, "given");
    const Expr k = part_ * contract::kSmallestBlock + given, row = strip * strip_rows_ + line;
    given.where(k < depth && row < input.height());
    stages_.padded(given, line, part_, strip) =
        input(within(k, input.width()), within(row, input.height()));
    one_row ? sum_by_blocks() : sum_by_weights();
    output(panels.column, result.row) = result.define(stages_, panels, get_target());
  }

  void schedule() {
    any_strides({input});
    result.describe(stages_, panels, output, get_target());
    schedule_block_matmul(get_pipeline(), stages_, one_row, get_target());
  }

 private:
  Expr padded(const Expr& k, const Expr& part) const {
    return stages_.padded(k, result.row % strip_rows_, part, result.row / strip_rows_);
  }

  // A weight less its zero point. Two share a shift, and each then gets an exponent that makes its
  // place the units.
  Expr centred(const Expr& k, const Expr& part, const Expr& block) const {
    const Expr place = cast<uint32_t>(bits == 4 ? k / 4 % 2 * 4 : k % 2 * 8);
    const Expr exponent = (150 - place) << 23;
    const Expr pair =
        panels.word(bits, k, part, block) >> cast<uint32_t>(bits == 4 ? k % 4 * 8 : k / 2 % 2 * 16);
    const Expr zero = float_of(cast<uint32_t>(panels.zero_point(block)) << place | exponent);
    return ieee::sub(float_of((pair & cast<uint32_t>((1 << bits) - 1) << place) | exponent), zero);
  }

  void sum_by_blocks() {
    const Var each("b");
    const Expr parts = panels.parts();
    const RDom part(0, contract::kSmallestBlock, 0, parts, "part"),
        block(0, panels.blocks(), "block");
    stages_.block_sums(panels.column, result.row, each) +=
        padded(part.x, each * parts + part.y) * centred(part.x, part.y, each);
    stages_.sums(panels.column, result.row) +=
        stages_.block_sums(panels.column, result.row, block) * panels.step(block);
  }

  // Each weight is converted once for all of a task's rows.
  void sum_by_weights() {
    const Expr block = panels.block_of(part_);
    stages_.weights(panels.column, k_, part_) =
        ieee::mul(centred(k_, part_ & (panels.parts() - 1), block), panels.step(block));
    const RDom all(0, contract::kSmallestBlock, 0, panels.blocks() * panels.parts(), "all");
    stages_.sums(panels.column, result.row) +=
        padded(all.x, all.y) * stages_.weights(panels.column, all.x, all.y);
  }

  int strip_rows_ = 1;
  const Var part_{"input_part"}, k_{"k"};
  BlockStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockMatmul, block_matmul)
