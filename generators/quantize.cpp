#include "generators/pointwise.h"
#include "generators/rounding.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = saturate(round(input / scale) + zero_point).
class Quantize : public Pointwise<Quantize> {
 public:
  Input<Buffer<float, kPointwiseRank>> input{"input"}, scale{"scale"};
  Input<Buffer<uint8_t, kPointwiseRank>> zero_point{"zero_point"};
  Input<int> has_zero_point{"has_zero_point"}, flip{"flip"};
  Output<Buffer<uint8_t, kPointwiseRank>> output{"output"};

  void generate() {
    const Expr zero = flipped(branch(has_zero_point != 0, zero_point(at), cast<uint8_t>(0)), flip);
    output(at) = quantized(ieee::div(input(at), scale(at)), cast<float>(-zero),
                           cast<float>(255 - zero), zero - flip);
  }

  void schedule() { schedule_scaled(output, input, scale, zero_point); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Quantize, quantize)
