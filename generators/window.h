// A window that slides over images whose dimensions are (channel, x, y, image).
#pragma once

#include "schedules/ops/conv.h"

namespace autokernel::generators {

// How it moves along one axis. These are four of its generator's inputs.
struct Slide {
  explicit Slide(const std::string& axis)
      : size("size_" + axis),
        stride("stride_" + axis),
        dilation("dilation_" + axis),
        pad("pad_" + axis) {}

  // Where in the input a tap of an output's window is. That may be outside it.
  Halide::Expr source(const Halide::Expr& output, const Halide::Expr& tap) const {
    return output * stride + tap * dilation - pad;
  }

  schedules::WindowAxis axis(const Halide::Expr& outputs = {}) const {
    return {size, stride, dilation, pad, outputs};
  }

  Halide::GeneratorInput<int> size, stride, dilation, pad;
};

// The taps of the window at (x, y) that are inside `input`.
struct Taps {
  Taps(const Halide::ImageParam& input, const Slide& across, const Slide& down,
       const Halide::Var& x, const Halide::Var& y)
      : tap(0, across.size, 0, down.size, "tap"),
        column(inside(across.source(x, tap.x), input.dim(1).extent())),
        row(inside(down.source(y, tap.y), input.dim(2).extent())) {}

  Halide::RDom tap;
  Halide::Expr column;
  Halide::Expr row;

 private:
  Halide::Expr inside(const Halide::Expr& index, const Halide::Expr& extent) {
    tap.where(index >= 0 && index < extent);
    return unsafe_promise_clamped(index, 0, extent - 1);
  }
};

}  // namespace autokernel::generators
