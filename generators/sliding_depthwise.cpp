#include "generators/activation.h"
#include "generators/stored.h"
#include "generators/window.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A depthwise convolution with one of the usual windows, a bias and an activation.
class SlidingDepthwise : public Generator<SlidingDepthwise> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> input{"input"};
  Input<Buffer<>> weights{"weights"};  // (channel, x, y)
  Input<Buffer<>> bias{"bias"};
  Input<int> has_bias{"has_bias"};
  Slide across{"x"}, down{"y"};
  Activation function;
  Input<int> task_rows{"task_rows"}, task_channels{"task_channels"};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types), 4, input, output);
    declare(Element::named(types), 3, weights);
    declare(Element::named(types), 1, bias);
  }

  void generate() {
    const StoredFloats floats(types, get_target());

    const Var c("c"), x("x"), y("y"), n("n");
    RDom tap(0, across.size, 0, down.size, "tap");
    const Expr column = x * across.stride + tap.x - across.pad, row = down.source(y, tap.y);
    tap.where(row >= 0 && row < input.dim(2).extent());
    const Expr last = input.dim(1).extent() - 1;
    const Expr pixel = input(c, clamp(column, 0, last),
                             unsafe_promise_clamped(row, 0, input.dim(2).extent() - 1), n);
    // A mask, since a choice by a scalar would be a branch.
    const Expr is_outside = (column | (last - column)) >> 31;
    sum_(c, x, y, n) = branch(has_bias != 0, floats.read(bias(c)), 0.0F);
    sum_(c, x, y, n) +=
        floats.read(masked(pixel, ~is_outside)) * floats.read(weights(c, tap.x, tap.y));
    output(c, x, y, n) = floats.written(function.activate(
        sum_(c, x, y, n), 0.0F, floats.element.type.bits() == 16 && has_quick_math(get_target())));
  }

  void schedule() {
    std::vector<Expr> versions;
    for (const auto& [size, stride] : {std::pair{3, 1}, {3, 2}, {5, 1}, {5, 2}, {7, 1}}) {
      const Expr has_window = across.size == size && across.stride == stride;
      if (get_target().has_gpu_feature()) {
        versions.push_back(has_window);
        continue;
      }
      for (const int activation : {contract::kClamp, contract::kSilu, contract::kHardSwish})
        versions.push_back(has_window && function.activation == activation);
    }
    get_pipeline().add_requirement(function.activation != contract::kLeakyRelu,
                                   "there is no slope");
    get_pipeline().add_requirement(across.dilation == 1, "the window is dilated");
    (get_target().has_gpu_feature() ? sliding_window_on_gpu : sliding_window_on_cpu)(
        get_pipeline(), output, sum_, {input, weights, bias}, versions, {task_rows, task_channels},
        get_target());
  }

 private:
  static Expr masked(const Expr& stored, const Expr& mask) {
    if (stored.type().is_float()) return float_of(bits_of(stored) & mask);
    return stored & cast(stored.type(), mask);
  }

  Func sum_{"sum"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::SlidingDepthwise, sliding_depthwise)
