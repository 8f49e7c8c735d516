#include "generators/stored.h"
#include "schedules/default.h"
#include "schedules/functions.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Softmax along dimension 0.
class Softmax : public Generator<Softmax> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> input{"input"};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), 4, input, output); }

  void generate() {
    const StoredFloats floats(types, get_target());

    const Var x("x"), i("i"), j("j"), k("k");
    const RDom all(0, input.width(), "all");
    // Fast-math has no infinity, so floats are compared as integers in the same order.
    const auto ordered = [](const Expr& bits) { return bits ^ ((bits >> 31) & INT32_MAX); };
    Func peak("peak"), weight("weight"), share("share");
    peak(i, j, k) =
        float_of(ordered(Halide::maximum(ordered(bits_of(floats.read(input(all, i, j, k)))))));
    weight(x, i, j, k) =
        falling_exponential(ieee::sub(floats.read(input(x, i, j, k)), peak(i, j, k)));
    share(i, j, k) = ieee::div(1.0F, sum(weight(all, i, j, k)));
    output(x, i, j, k) = floats.written(ieee::mul(weight(x, i, j, k), share(i, j, k)));
  }

  void schedule() { schedule_in_place(get_pipeline(), {input, output}, get_target()); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Softmax, softmax)
