#include "generators/pointwise.h"
#include "schedules/functions.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = (input - mean) / sqrt(variance + epsilon) scale + bias, with those four broadcast.
class BatchNorm : public Pointwise<BatchNorm> {
 public:
  Input<Buffer<float, kPointwiseRank>> input{"input"};
  Input<Buffer<float, kPointwiseRank>> scale{"scale"}, bias{"bias"};
  Input<Buffer<float, kPointwiseRank>> mean{"mean"}, variance{"variance"};
  Input<float> epsilon{"epsilon"};
  Output<Buffer<float, kPointwiseRank>> output{"output"};

  void generate() {
    const Expr gain = ieee::div(scale(at), square_root(variance(at) + epsilon));
    output(at) = ieee::sub(input(at), mean(at)) * gain + bias(at);
  }

  void schedule() {
    schedule_points(output, {input, scale, bias, mean, variance});
    // With one stride between them, there is a version where all four repeat along a row.
    for (OutputImageParam other : wide ? Buffers{bias, mean, variance} : Buffers{})
      other.dim(0).set_stride(scale.dim(0).stride());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::BatchNorm, batch_norm)
