#include "schedules/functions.h"
#include "schedules/elements.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Softmax along dimension 0.
class Softmax : public Generator<Softmax> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<float, 4>> input{"input"};
  Output<Buffer<float, 4>> output{"output"};

  void generate() {
    const Var x("x"), i("i"), j("j"), k("k");
    rows_ = std::make_unique<RowReductions>(std::vector{i, j, k}, input.width(),
                                            std::vector<Expr>{}, get_target());
    const auto value = [&](const std::vector<Expr>& place) { return input(place[0], i, j, k); };
    const Func peak = rows_->reduce("peak", {float_of(kMinusInfinityBits), maximum}, value);
    const auto weight = [&](const std::vector<Expr>& place) {
      return falling_exponential(ieee::sub(value(place), peak(i, j, k)));
    };
    const Func total = rows_->reduce("total", summing(), weight);
    output(x, i, j, k) = ieee::mul(weight({x}), ieee::div(1.0F, total(i, j, k)));
  }

  void schedule() { rows_->schedule(get_pipeline(), output, input); }

 private:
  std::unique_ptr<RowReductions> rows_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Softmax, softmax)
