#include "generators/stored.h"
#include "schedules/elements.h"
#include "schedules/functions.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = x / sqrt(mean(x x) + epsilon) scale along dimension 0, where x = input + residual.
class RmsNorm : public Generator<RmsNorm> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};  // A second is the scale's.

  Input<Buffer<>> input{"input"}, scale{"scale"}, residual{"residual"};
  Input<int> has_scale{"has_scale"}, has_residual{"has_residual"};
  Input<float> epsilon{"epsilon"};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types), 4, input, residual, output);
    declare(Element::named(types, 1), 4, scale);
  }

  void generate() {
    const StoredFloats floats(types, get_target());

    const Var x("x"), i("i"), j("j"), k("k");
    rows_ = std::make_unique<RowReductions>(std::vector{i, j, k}, input.width(),
                                            std::vector<Expr>{}, get_target(), true);
    const auto value = [&](const Expr& at) {
      return choose(has_residual != 0,
                    ieee::add(floats.read(input(at, i, j, k)), floats.read(residual(at, i, j, k))),
                    floats.read(input(at, i, j, k)));
    };
    const Func squares = rows_->reduce("squares", summing(), [&](const std::vector<Expr>& place) {
      return ieee::mul(value(place[0]), value(place[0]));
    });
    const Expr mean = ieee::div(squares(i, j, k), cast<float>(input.width()));
    const Expr gain = ieee::div(1.0F, square_root(ieee::add(mean, epsilon)));
    output(x, i, j, k) = floats.written(
        ieee::mul(ieee::mul(value(x), gain),
                  choose(has_scale != 0,
                         Element::named(types, 1).widened(scale(x, i, j, k), get_target()), 1.0F)));
  }

  void schedule() {
    any_strides({scale, residual});
    rows_->schedule(get_pipeline(), output, input, residual.dim(0).stride() == 1);
  }

 private:
  std::unique_ptr<RowReductions> rows_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::RmsNorm, rms_norm)
