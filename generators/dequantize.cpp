#include "generators/pointwise.h"
#include "generators/rounding.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = (input - zero_point) scale.
class Dequantize : public Pointwise<Dequantize> {
 public:
  Input<Buffer<>> input{"input"};
  Input<Buffer<float, kPointwiseRank>> scale{"scale"};
  Input<Buffer<>> zero_point{"zero_point"};
  Input<int> has_zero_point{"has_zero_point"}, flip{"flip"};
  Output<Buffer<float, kPointwiseRank>> output{"output"};

  void configure() { declare(Element::named(types), kPointwiseRank, input, zero_point); }

  void generate() {
    const Expr zero = branch(has_zero_point != 0, zero_point(at), cast(input.type(), 0));
    const Expr steps = input.type().bits() == 8
                           ? cast<float>(flipped(input(at), flip) - flipped(zero, flip))
                           : ieee::sub(cast<float>(input(at)), cast<float>(zero));
    output(at) = ieee::mul(steps, scale(at));
  }

  void schedule() { schedule_scaled(output, input, scale, zero_point); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Dequantize, dequantize)
