#include "generators/epilogue.h"
#include "generators/rounding.h"
#include "schedules/ops/blocks.h"
#include "schedules/passes/word_dots.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = activation(input weights + bias + residual), for weights as block_pack.cpp leaves them.
class BlockMatmul : public Generator<BlockMatmul> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> bits{"bits", 4};
  GeneratorParam<bool> int8{"int8", false}, one_row{"one_row", false};

  Input<Buffer<float, 2>> input{"input"};
  Input<Buffer<uint32_t, 4>> words{"words"};
  Input<Buffer<float, 3>> steps{"steps"};
  Input<Buffer<uint8_t, 3>> zeros{"zeros"};
  Input<Buffer<float, 2>> residual{"residual"};
  Epilogue epilogue;
  Input<int> depth{"depth"}, has_zero_points{"has_zero_points"}, task_rows{"task_rows"},
      task_columns{"task_columns"};
  Output<Buffer<float, 2>> output{"output"};

  void configure() { epilogue.declare(Element::named(types), 1); }

  void generate() {
    strip_rows_ = block_tile(int8 || one_row, one_row, get_target()).rows;
    RDom given(0, contract::kSmallestBlock, "given");
    const Expr k = part_ * contract::kSmallestBlock + given,
               row = strip_ * strip_rows_ + within_strip_;
    given.where(k < depth && row < input.height());
    stages_.padded(k_, within_strip_, part_, strip_) = 0.0F;
    stages_.padded(given, within_strip_, part_, strip_) =
        input(within(k, input.width()), within(row, input.height()));
    int8 ? sum_in_int8() : one_row ? sum_by_blocks() : sum_by_weights();
    output(column_, row_) =
        epilogue(stages_.sums(column_, row_), {column_}, residual(column_, row_), get_target());
  }

  void schedule() {
    const ImageParam summed = residual;
    any_strides(epilogue.vectors());
    any_strides({input, residual, output});
    stages_.output = output, stages_.packed = {words, steps, zeros};
    stages_.task_rows = task_rows, stages_.task_columns = task_columns;
    stages_.usual = epilogue.usual(get_target(), output, &summed);
    schedule_block_matmul(get_pipeline(), stages_, one_row, get_target());
  }

 private:
  Expr blocks() const { return words.dim(2).extent(); }
  int per_word() const { return 32 / bits; }
  Expr block_size() const { return words.dim(1).extent() * per_word(); }

  Expr parts() const { return block_size() / contract::kSmallestBlock; }
  Expr block_of(const Expr& part) const {
    return within(part >> count_trailing_zeros(cast<uint32_t>(parts())), blocks());
  }
  Expr part_of(const Expr& block, const Expr& part) const {
    return within(block * parts() + part, blocks() * parts());
  }

  // Of the input's stages, which keep the rows of a strip side by side.
  Expr of_row(const Func& stage, const Expr& place, const Expr& k = {}) const {
    std::vector<Expr> at{row_ % strip_rows_, place, row_ / strip_rows_};
    if (k.defined()) at.insert(at.begin(), k);
    return stage(at);
  }

  Expr of_column(const ImageParam& packed, std::vector<Expr> at) const {
    at.insert(at.begin(), column_ % contract::kPanelWidth);
    at.push_back(
        min(column_ / contract::kPanelWidth, packed.dim(packed.dimensions() - 1).extent() - 1));
    return packed(at);
  }

  // The word that holds weight `k` of a block's part of 16, shifted so that its bytes are those
  // four.
  Expr quad(const Expr& part, const Expr& k, const Expr& block) const {
    const Expr word = of_column(
        words, {within(part * (16 / per_word()) + k / per_word(), words.dim(1).extent()), block});
    return bits == 8 ? word : word >> cast<uint32_t>(k / 4 % 2 * 4) & 0x0f0f0f0f;
  }

  // A weight less its zero point. It is left where it lies in half a word, under an exponent that
  // makes that place the units.
  Expr centred(const Expr& part, const Expr& k, const Expr& block) const {
    const Expr word = of_column(
        words, {within(part * (16 / per_word()) + k / per_word(), words.dim(1).extent()), block});
    const Expr place = cast<uint32_t>(k % 2 * 8 + (bits == 4 ? k / 4 % 2 * 4 : 0));
    const Expr exponent = (150 - place) << 23, half = word >> cast<uint32_t>(k / 2 % 2 * 16);
    const Expr zero = float_of(cast<uint32_t>(of_column(zeros, {block})) << place | exponent);
    return ieee::sub(float_of((half & cast<uint32_t>((1 << bits) - 1) << place) | exponent), zero);
  }

  void quantize_input() {
    const RDom all(0, contract::kSmallestBlock, 0, parts(), "all");
    const std::vector<Var> by_block{within_strip_, block_, strip_};
    const std::vector<Expr> each{all.x, within_strip_, part_of(block_, all.y), strip_};
    // As bits, NaN is the largest, and so reaches the result.
    stages_.largest(by_block) = bits_of(0x1p-120F);
    stages_.largest(by_block) =
        max(stages_.largest(by_block), magnitude_bits(stages_.padded(each)));
    const Expr top = float_of(stages_.largest(within_strip_, block_of(part_), strip_));
    const Expr steps =
        ieee::mul(stages_.padded(k_, within_strip_, part_, strip_), ieee::div(127.0F, top));
    stages_.bytes(k_, within_strip_, part_, strip_) =
        cast<int8_t>(rounded_within(steps, -127.0F, 127.0F));
    stages_.totals(by_block) += cast<int>(stages_.bytes(each));
    // Without zero points, all columns start alike.
    const Expr middle = (1 << (bits - 1)) - dot_offset(bits, get_target());
    stages_.factors(by_block) = {
        -stages_.totals(by_block) * select(has_zero_points != 0, 1, middle),
        ieee::mul(float_of(stages_.largest(by_block)), 1.0F / 127)};
  }

  // A block's sum is exact, and blocks are added in order: so a row's result is the same in any
  // call.
  void sum_in_int8() {
    quantize_input();
    const RDom part(0, 4, 0, parts(), "part"), block(0, blocks(), "block");
    const auto factors = [&](const Expr& which) {
      return stages_.factors(row_ % strip_rows_, which, row_ / strip_rows_);
    };
    std::vector<Expr> four(4);
    for (int i = 0; i < 4; ++i)
      four[i] = of_row(stages_.bytes, part_of(block_, part.y), 4 * part.x + i);
    const Expr zero = cast<int>(of_column(zeros, {block_})) - dot_offset(bits, get_target()),
               total = factors(block_)[0];
    stages_.block_sums(column_, row_, block_) =
        select(has_zero_points != 0, short_product(zero, total), total);
    stages_.block_sums(column_, row_, block_) +=
        word_dot(quad(part.y, 4 * part.x, block_), reinterpret<uint32_t>(concat_bits(four)), bits);
    stages_.sums(column_, row_) += cast<float>(stages_.block_sums(column_, row_, block)) *
                                   ieee::mul(of_column(steps, {block}), factors(block)[1]);
    stages_.usual_blocks = {has_zero_points == 0};
  }

  void sum_by_blocks() {
    const RDom part(0, contract::kSmallestBlock, 0, parts(), "part"), block(0, blocks(), "block");
    stages_.block_sums(column_, row_, block_) +=
        of_row(stages_.padded, part_of(block_, part.y), part.x) * centred(part.y, part.x, block_);
    stages_.sums(column_, row_) +=
        stages_.block_sums(column_, row_, block) * of_column(steps, {block});
  }

  // Each weight is converted once for all of a task's rows.
  void sum_by_weights() {
    const Expr block = block_of(part_);
    stages_.weights(column_, k_, part_) =
        ieee::mul(centred(part_ & (parts() - 1), k_, block), of_column(steps, {block}));
    const RDom all(0, contract::kSmallestBlock, 0, blocks() * parts(), "all");
    stages_.sums(column_, row_) +=
        of_row(stages_.padded, all.y, all.x) * stages_.weights(column_, all.x, all.y);
  }

  int strip_rows_ = 1;
  const Var within_strip_{"within_strip"}, strip_{"input_strip"}, part_{"input_part"};
  const Var column_{"column"}, row_{"row"}, k_{"k"}, block_{"b"};
  BlockStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BlockMatmul, block_matmul)
