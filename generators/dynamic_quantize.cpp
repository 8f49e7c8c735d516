#include "generators/pointwise.h"
#include "generators/rounding.h"
#include "schedules/ops/quantized.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Quantises to u8, with steps that span the ranges that range.cpp has found.
class DynamicQuantize : public Pointwise<DynamicQuantize> {
 public:
  Input<Buffer<float, 2>> ends{"ends"};
  Input<Buffer<float, kPointwiseRank>> input{"input"};
  Input<int> ranges{"ranges"};
  Output<Buffer<uint8_t, kPointwiseRank>> output{"output"};
  Output<Buffer<float, 0>> scale{"scale"};
  Output<Buffer<uint8_t, 0>> zero_point{"zero_point"};

  void generate() {
    const RDom all(0, ranges, "all");
    const Expr least = ends(0, all), greatest = ends(1, all);
    range_() = {0.0F, 0.0F};
    range_() = {strict_float(select(least < range_()[0], least, range_()[0])),
                strict_float(select(range_()[1] < greatest, greatest, range_()[1]))};
    const Expr span = ieee::sub(range_()[1], range_()[0]);
    scale() = choose(bits_of(span) == 0, 1.0F, ieee::div(span, 255.0F));
    zero_point() = quantized(ieee::div(-range_()[0], scale()), 0.0F, 255.0F, 0);
    const Expr zero = cast<int>(zero_point());
    output(at) =
        quantized(ieee::div(input(at), scale()), cast<float>(-zero), cast<float>(255 - zero), zero);
  }

  void schedule() {
    any_strides({ends});
    range_.compute_root();
    if (get_target().has_gpu_feature()) schedule_steps_on_gpu(range_, {scale, zero_point});
    schedule_points(output, {input}, false);
  }

 private:
  Func range_{"range"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::DynamicQuantize, dynamic_quantize)
