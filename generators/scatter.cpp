#include "generators/pointwise.h"
#include "schedules/functions.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Puts each update at its own index along the output's dimension 1, or combines the two, in order.
class Scatter : public Generator<Scatter> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> updates{"updates"};
  Input<Buffer<int32_t, 4>> indices{"indices"};
  Input<int> function{"function"};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), 4, updates, output); }

  void generate() {
    const Var x("x"), place("place"), j("j"), k("k");
    const RDom row(0, updates.height(), "row");
    const Expr index = index_within(indices(x, row, j, k), output.height());
    output(x, place, j, k) = undef(output.type());
    const Expr given = updates(x, row, j, k), old = output(x, index, j, k);
    output(x, index, j, k) = !output.type().is_float()
                                 ? given
                                 : one_of(function, contract::kScatters,
                                          {{"add", ieee::add(old, given)},
                                           {"multiply", ieee::mul(old, given)},
                                           {"maximum", maximum(old, given)},
                                           {"minimum", minimum(old, given)}});
  }

  void schedule() {
    any_strides({updates, indices, output});
    schedule_scatter(output, updates.dim(0).stride() == 1 && indices.dim(0).stride() == 0,
                     get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Scatter, scatter)
