#include "generators/pointwise.h"
#include "schedules/ops/transpose.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = input. The strides make it a transpose, a slice or a broadcast.
class StridedCopy : public Pointwise<StridedCopy> {
 public:
  GeneratorParam<bool> transposing{"transposing", false};

  Input<Buffer<>> input{"input"};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), kPointwiseRank, input, output); }
  void generate() { output(at) = input(at); }
  void schedule() {
    if (transposing) return transpose_on_cpu(get_pipeline(), output, input, get_target());
    schedule_points(output, {input});
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::StridedCopy, strided_copy)
