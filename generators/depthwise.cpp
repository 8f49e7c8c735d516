#include "generators/epilogue.h"
#include "generators/stored.h"
#include "generators/window.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A convolution in which each channel is a group of its own.
class Depthwise : public Generator<Depthwise> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<bool> dense{"dense", false};

  Input<Buffer<>> input{"input"};
  Input<Buffer<>> weights{"weights"};  // (channel, x, y)
  Input<Buffer<>> residual{"residual"};
  Slide across{"x"}, down{"y"};
  Epilogue epilogue;
  Output<Buffer<>> output{"output"};

  void configure() {
    epilogue.declare(Element::named(types), 1);
    declare(Element::named(types), 4, input, residual, output);
    declare(Element::named(types), 3, weights);
  }

  void generate() {
    const StoredFloats floats(types, get_target());

    const Var c("c"), x("x"), y("y"), n("n");
    const Taps taps(input, across, down, x, y);
    sum_(c, x, y, n) += floats.read(input(c, taps.column, taps.row, n)) *
                        floats.read(weights(c, taps.tap.x, taps.tap.y));
    output(c, x, y, n) =
        floats.written(epilogue(sum_(c, x, y, n), {c}, residual(c, x, y, n), get_target()));
  }

  void schedule() {
    const Expr biased = across.dilation == 1 && down.dilation == 1 && epilogue.has_bias == 1 &&
                        epilogue.has_scales == 0 && epilogue.has_residual == 0;
    const std::vector<Expr> usual{biased && epilogue.activation == contract::kClamp,
                                  biased && epilogue.activation == contract::kSilu,
                                  biased && epilogue.activation == contract::kHardSwish};
    Buffers inputs = epilogue.vectors();
    inputs.insert(inputs.end(), {input, weights, residual});
    if (dense)
      return schedule_across_in_registers(get_pipeline(), output, sum_, summing().adds, inputs,
                                          usual, get_target());
    any_strides(inputs);
    schedule_across(get_pipeline(), output, sum_, summing().adds, get_target());
  }

 private:
  Func sum_{"sum"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Depthwise, depthwise)
