#include "generators/gguf.h"
#include "schedules/ops/gguf.h"
#include "schedules/passes/word_dots.h"

namespace autokernel::generators {

using namespace Halide;

// output = input weights + bias + residual. A run's dot product is exact, and runs are added in
// order: so a row's result is the same in any call.
class GgufMatmul : public Generator<GgufMatmul> {
 public:
  GeneratorParam<std::string> types{"types", "f32"}, encoding{"encoding", "q4_0"};
  GeneratorParam<bool> one_row{"one_row", false};

  Input<Buffer<uint32_t, 3>> input{"input"};  // (word, row, run), from gguf_quantize.cpp
  GgufPanels panels;
  Input<Buffer<float, 1>> bias{"bias"};
  Input<Buffer<float, 2>> residual{"residual"};
  Input<int> has_bias{"has_bias"}, has_residual{"has_residual"};
  Input<int> task_rows{"task_rows"}, task_columns{"task_columns"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    form_ = encoding_named(encoding);
    const GgufBlock stored = panels.block(form_, block_, column_, get_target());
    stages_.scales(column_, run_, block_) = form_.has_minima()
                                                ? Tuple(stored.step(run_), stored.offset(run_))
                                                : Tuple(std::vector{stored.step(run_)});
    const Tuple scales = tuple_of(stages_.scales(column_, run_, block_));
    const Expr dot = cast<float>(run_dot(stored));
    stages_.terms(column_, row_, run_, block_) =
        form_.has_minima()
            ? ieee::add(ieee::mul(dot, scales[0]), ieee::mul(scales[1], field(contract::kRunTotal)))
            : ieee::mul(dot, scales[0]);

    const RDom all(0, form_.runs(), 0, panels.words.dim(2).extent(), "all");
    Func& sums = stages_.sums;
    sums(column_, row_) = 0.0F;
    sums(column_, row_) =
        ieee::fused(stages_.terms(column_, row_, all.x, all.y),
                    float_of(input_word(form_.run / 4 + contract::kRunStep, all.x, all.y)),
                    sums(column_, row_));
    output(column_, row_) =
        ieee::add(ieee::add(sums(column_, row_), branch(has_bias != 0, bias(column_), 0.0F)),
                  branch(has_residual != 0, residual(column_, row_), 0.0F));
  }

  void schedule() {
    any_strides({bias, residual, output});
    stages_.output = output;
    schedule_gguf_matmul(get_pipeline(), stages_,
                         {form_, one_row, input, panels.words, panels.halves, residual,
                          has_residual != 0, task_rows, task_columns},
                         get_target());
  }

 private:
  static Tuple tuple_of(const FuncRef& values) {
    return values.size() > 1 ? Tuple(values) : Tuple(std::vector{Expr(values)});
  }

  Expr input_word(const Expr& word, const Expr& run, const Expr& block) const {
    return input(word, within(row_, input.height()),
                 within(block * form_.runs() + run, input.channels()));
  }

  Expr field(int which) const { return float_of(input_word(form_.run / 4 + which, run_, block_)); }

  // Of the input's bytes and the weights less their middle.
  Expr run_dot(const GgufBlock& stored) {
    const Var quad("quad"), plane("plane");
    const RDom k(0, form_.run / 4, "k");
    const bool in_pairs = sums_in_pairs(get_target());
    const bool in_planes = planes_of(form_, get_target()) > 1;
    const Expr whole = stored.quad(quad, run_);
    stages_.quads(column_, plane, quad, run_, block_) =
        in_planes ? whole >> cast<uint32_t>(4 - 4 * plane) & 0x0f0f0f0f : whole;
    const Expr weights = stages_.quads(column_, plane, k, run_, block_),
               bytes = input_word(k, run_, block_);
    const auto dots = [&](const Expr& which) {
      return stages_.dots(column_, which, row_, run_, block_);
    };
    dots(plane) = select(plane == 0, bits_of(field(contract::kRunStart)), 0);
    dots(plane) = in_pairs ? add_pair_dots(dots(plane), weights, bytes)
                           : dots(plane) + word_dot(weights, bytes, form_.bits);
    return in_planes  ? 16 * sum_of_pair(dots(0)) + sum_of_pair(dots(1))
           : in_pairs ? sum_of_pair(dots(0))
                      : dots(0);
  }

  const Var column_{"column"}, row_{"row"}, run_{"run"}, block_{"block"};
  contract::Encoding form_{};
  GgufStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GgufMatmul, gguf_matmul)
