#include "generators/formulas.h"
#include "generators/pointwise.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = function(gate) up.
class Gated : public Pointwise<Gated> {
 public:
  Input<Buffer<>> gate{"gate"}, up{"up"};
  Input<int> function{"function"};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), kPointwiseRank, gate, up, output); }

  void generate() {
    std::map<std::string, Expr> formulas =
        formulas_for(floats(), floats().read(gate(at)), 1.0F, 1.0F);
    formulas["silu"] = formulas["swish"];
    formulas["relu"] = maximum(floats().read(gate(at)), 0.0F);
    for (auto& [name, formula] : formulas) formula = ieee::mul(formula, floats().read(up(at)));
    output(at) = floats().written(one_of(function, contract::kGates, formulas));
  }

  void schedule() { schedule_points(output, {gate, up}, false); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Gated, gated)
