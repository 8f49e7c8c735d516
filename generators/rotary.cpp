#include "schedules/ops/rotary.h"
#include "generators/stored.h"
#include "schedules/ieee.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Turns each pair of the input by an angle. It also copies the features that are not turned.
class Rotary : public Generator<Rotary> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};  // A second is the tables'.
  GeneratorParam<bool> dense{"dense", false};

  Input<Buffer<>> input{"input"};  // (member, pair, ...)
  Input<Buffer<>> cosines{"cosines"}, sines{"sines"};
  Input<int> only_copies{"only_copies"};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types), 5, input, output);
    declare(Element::named(types, 1), 4, cosines, sines);
  }

  void generate() {
    const StoredFloats floats(types, get_target());
    const Element angles = Element::named(types, 1);

    const Var member("member"), pair("pair"), i("i"), j("j"), k("k");
    const Expr a = floats.read(input(0, pair, i, j, k)), b = floats.read(input(1, pair, i, j, k)),
               cosine = angles.widened(cosines(pair, i, j, k), get_target()),
               sine = angles.widened(sines(pair, i, j, k), get_target());
    turned_(member, pair, i, j, k) = mux(
        member, {choose(only_copies != 0, a, ieee::sub(ieee::mul(a, cosine), ieee::mul(b, sine))),
                 choose(only_copies != 0, b, ieee::add(ieee::mul(a, sine), ieee::mul(b, cosine)))});
    output(member, pair, i, j, k) = floats.written(turned_(member, pair, i, j, k));
  }

  void schedule() {
    any_strides({input, cosines, sines, output});
    if (dense) return schedule_pairs_in_vectors(turned_, output, input, {cosines, sines});
    schedule_pairs(get_pipeline(), turned_, output, input, {cosines, sines}, get_target());
  }

 private:
  Func turned_{"turned"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Rotary, rotary)
