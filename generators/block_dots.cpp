#include "generators/block_panels.h"
#include "schedules/passes/dot_products.h"
#include "schedules/passes/word_dots.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// block_matmul, for an input as block_quantize.cpp leaves it. A block's sum is exact, and blocks
// are added in order: so a row's result is the same in any call.
class BlockDots : public Generator<BlockDots> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> bits{"bits", 4};
  GeneratorParam<bool> one_row{"one_row", false};

  Input<Buffer<uint32_t, 2>> input{"input"};  // (word, row)
  Input<Buffer<int32_t, 3>> factors{"factors"};
  BlockPanels panels;
  BlockResult result;
  Output<Buffer<float, 2>> output{"output"};

  void configure() { result.epilogue.declare(Element::named(types), 1); }

  void generate() {
    const Var &column = panels.column, &row = result.row;
    const Var word("word"), part("input_part");
    const RDom block(0, panels.blocks(), "block");
    if (!one_row) {
      stages_.weights(column, word, part) =
          quad(word, part & (panels.parts() - 1), panels.block_of(part));
    }
    stages_.block_sums(column, row, each_) = in_tiles() ? 0 : start(each_);
    stages_.block_sums(column, row, each_) += adds_pairs() ? run_dot() : quad_dot();
    const Expr sum = stages_.block_sums(column, row, block) + (in_tiles() ? start(block) : 0);
    const Expr step = ieee::mul(panels.step(block), float_of(factors(1, input_row(), block)));
    stages_.sums(column, row) = 0.0F;
    stages_.sums(column, row) = ieee::fused(cast<float>(sum), step, stages_.sums(column, row));
    output(column, row) = result.define(stages_, panels, get_target());
  }

  void schedule() {
    any_strides({input, factors});
    input.dim(0).set_stride(1);
    factors.dim(0).set_stride(1);
    // Whole strips are read.
    const int strip = block_tile(stages_, one_row, get_target()).rows;
    input.dim(1).set_extent(max(input.height(), (output.height() + strip - 1) / strip * strip));
    if (!one_row) factors.dim(1).set_stride(2);
    stages_.usual_blocks = {panels.has_zero_points == 0};
    if (adds_pairs()) stages_.usual_parts = panels.block_parts == 2;
    result.describe(stages_, panels, output, get_target());
    schedule_block_matmul(get_pipeline(), stages_, one_row, get_target());
  }

 private:
  bool in_tiles() const { return dot_kind_of(get_target()) == DotKind::kTiles; }
  bool adds_pairs() const { return bits == 4 && sums_in_pairs(get_target()); }
  Expr input_row() const { return within(result.row, input.height()); }
  int middle() const { return 1 << (bits - 1); }

  // Four neighbouring weights, a byte each. AMX takes them less their middle.
  Expr quad(const Expr& which, const Expr& part, const Expr& block) const {
    const Expr word = panels.word(bits, 4 * which, part, block);
    const Expr bytes = bits == 8 ? word : word >> cast<uint32_t>(which % 2 * 4) & 0x0f0f0f0f;
    return in_tiles() ? (bytes + (128 - middle()) * 0x01010101) ^ Expr(0x80808080U) : bytes;
  }

  // The weights and the input, for a quad of a block's part.
  std::pair<Expr, Expr> factors_at(const Expr& which, const Expr& part) const {
    const Expr place = each_ * panels.parts() + part;
    return {one_row ? quad(which, part, each_) : stages_.weights(panels.column, which, place),
            input(within(4 * place + which, input.width()), input_row())};
  }

  Expr quad_dot() const {
    const RDom k(0, 4, 0, panels.parts(), "k");
    const auto [weights, bytes] = factors_at(k.x, k.y);
    return word_dot(weights, bytes, bits);
  }

  // Sums of 16 bits hold a run of two parts.
  Expr run_dot() {
    const Var run("run");
    const RDom k(0, 4, 0, min(panels.parts(), 2), "k"), runs(0, (panels.parts() + 1) / 2, "runs");
    const auto [weights, bytes] = factors_at(k.x, 2 * run + k.y);
    const std::vector<Var> at{panels.column, result.row, run, each_};
    stages_.pair_sums(at) = 0;
    stages_.pair_sums(at) = add_pair_dots(stages_.pair_sums(at), weights, bytes);
    return sum_of_pair(stages_.pair_sums(panels.column, result.row, runs, each_));
  }

  // What the weights' zero point adds to a block's sum.
  Expr start(const Expr& block) const {
    const Expr total = factors(0, input_row(), block), zero = cast<int>(panels.zero_point(block));
    return select(
        panels.has_zero_points != 0,
        short_product(
            in_tiles() ? (zero - middle()) & 0xffff : zero - dot_offset(bits, get_target()), total),
        in_tiles() ? 0 : total);
  }

  const Var each_{"b"};
  BlockStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockDots, block_dots)
