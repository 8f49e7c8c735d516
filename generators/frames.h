// What the kernels of preprocess share: resizing's taps, colours, and the output's arithmetic.
#pragma once

#include "generators/rounding.h"
#include "schedules/contract.h"
#include "schedules/elements.h"

namespace autokernel::generators {

using Colour = std::array<Expr, 3>;

// How one axis of a crop becomes `outputs` pixels. The coordinates are exact, in integers.
struct Resizing {
  explicit Resizing(const std::string& axis)
      : start(axis + "_start"),
        length(axis + "_length"),
        is_reversed(axis + "_reversed"),
        taps(axis + "_taps") {}

  struct Tap {
    Expr place, weight;
  };

  Tap tap(const Expr& number, const Expr& output, const Expr& outputs, const Expr& method) const {
    const Expr is_bilinear = method == contract::kBilinear;
    // In halves of 1 / outputs, where the output's footprint begins, and how long it is.
    const Expr pixel = 2 * outputs;
    const Expr low = 2 * output * length + select(is_bilinear, length - outputs, 0);
    const Expr footprint = select(is_bilinear, pixel, method == contract::kArea, 2 * length, 1);
    const Expr into = low % pixel;
    const Expr overlap = min(into + footprint, (number + 1) * pixel) - max(into, number * pixel);
    const Expr place = clamp(low / pixel + number, 0, length - 1);
    return {start + select(is_reversed != 0, length - 1 - place, place),
            Halide::cast<float>(max(overlap, 0)) / Halide::cast<float>(footprint)};
  }

  Halide::GeneratorInput<int> start, length, is_reversed, taps;
};

struct YuvMatrix {
  // As in OpenCV, Y below black is black.
  Colour operator()(const Colour& stored) const {
    const Expr y = max(stored[0] - black, 0) * luma_gain, u = stored[1] - 128, v = stored[2] - 128;
    Colour colour{y + v * red_by_v, y + (u * green_by_u + v * green_by_v), y + u * blue_by_u};
    for (Expr& each : colour) each = clamp(each, 0, 255);
    return colour;
  }

  Halide::GeneratorInput<float> black{"black"}, luma_gain{"luma_gain"}, red_by_v{"red_by_v"},
      green_by_u{"green_by_u"}, green_by_v{"green_by_v"}, blue_by_u{"blue_by_u"};
};

// Chooses, orders and normalises the channels, and gives them the output's type.
struct Finishing {
  Expr operator()(const Colour& colour, const Expr& channel, const Element& element,
                  const Halide::Target& target) const {
    const Expr value =
        mux(channel, {colour[0] * mix_00 + colour[1] * mix_01 + colour[2] * mix_02 + bias_0,
                      colour[0] * mix_10 + colour[1] * mix_11 + colour[2] * mix_12 + bias_1,
                      colour[0] * mix_20 + colour[1] * mix_21 + colour[2] * mix_22 + bias_2});
    const Expr least = Halide::cast<float>(-flip);
    return element.type.is_float() ? element.narrowed(value, target)
                                   : quantized(value, least, least + 255, 0);
  }

  Halide::GeneratorInput<float> mix_00{"mix_00"}, mix_01{"mix_01"}, mix_02{"mix_02"},
      bias_0{"bias_0"}, mix_10{"mix_10"}, mix_11{"mix_11"}, mix_12{"mix_12"}, bias_1{"bias_1"},
      mix_20{"mix_20"}, mix_21{"mix_21"}, mix_22{"mix_22"}, bias_2{"bias_2"};
  Halide::GeneratorInput<int> flip{"flip"};  // For bytes.
};

inline Expr within(const Expr& index, const Expr& extent) {
  return unsafe_promise_clamped(index, 0, extent - 1);
}

inline Expr level_of(const Halide::ImageParam& plane, const Expr& x, const Expr& y) {
  return Halide::cast<float>(plane(x, within(y, plane.height())));
}

}  // namespace autokernel::generators
