#include "generators/stored.h"
#include "schedules/elements.h"
#include "schedules/functions.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = (input - mean) / sqrt(variance + epsilon) scale + bias, along dimension 0.
class LayerNorm : public Generator<LayerNorm> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> input{"input"}, scale{"scale"}, bias{"bias"};
  Input<int> has_bias{"has_bias"};
  Input<float> epsilon{"epsilon"};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), 4, input, scale, bias, output); }

  void generate() {
    const StoredFloats floats(types, get_target());

    const Var x("x"), i("i"), j("j"), k("k");
    rows_ = std::make_unique<RowReductions>(std::vector{i, j, k}, input.width(),
                                            std::vector<Expr>{}, get_target(), true);
    const auto value = [&](const std::vector<Expr>& place) {
      return floats.read(input(place[0], i, j, k));
    };
    const Expr count = cast<float>(input.width());
    const Func sum = rows_->reduce("sum", summing(), value);
    // Squares of the values themselves would cancel where the mean is large.
    const auto centred = [&](const std::vector<Expr>& place) {
      return ieee::sub(value(place), ieee::div(sum(i, j, k), count));
    };
    const Func squares = rows_->reduce("squares", summing(), [&](const std::vector<Expr>& place) {
      return ieee::mul(centred(place), centred(place));
    });
    const Expr gain =
        ieee::div(1.0F, square_root(ieee::add(ieee::div(squares(i, j, k), count), epsilon)));
    output(x, i, j, k) = floats.written(
        ieee::add(ieee::mul(ieee::mul(centred({x}), gain), floats.read(scale(x, i, j, k))),
                  choose(has_bias != 0, floats.read(bias(x, i, j, k)), 0.0F)));
  }

  void schedule() {
    any_strides({scale, bias});
    rows_->schedule(get_pipeline(), output, input);
  }

 private:
  std::unique_ptr<RowReductions> rows_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::LayerNorm, layer_norm)
