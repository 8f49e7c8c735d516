// Between bytes and floats, with the same result on every processor.
#pragma once

#include "schedules/ieee.h"

namespace autokernel::generators {

using namespace schedules;

// Adding this leaves a small number's nearest integer in the low bits, with ties to even.
constexpr float kIntegerRounder = 0x1.8p23F;

// Kernels hold i8 as u8. A `flip` of 128 maps the one's order onto the other's, and 0 does nothing.
inline Expr flipped(const Expr& byte, const Expr& flip) { return Halide::cast<int>(byte) ^ flip; }

// NaN gives `low`.
inline Expr bounded(const Expr& x, const Expr& low, const Expr& high) {
  const auto strictly = [](const Expr& value, const std::function<Expr(const Expr&)>& formula) {
    const std::string name = Halide::Internal::unique_name("bounded");
    return Halide::Internal::Let::make(
        name, value, strict_float(formula(Halide::Internal::Variable::make(value.type(), name))));
  };
  const Expr raised = strictly(x, [&](const Expr& v) { return select(low < v, v, low); });
  return strictly(raised, [&](const Expr& v) { return select(v < high, v, high); });
}

// The bounds are whole steps from the zero point.
inline Expr quantized(const Expr& steps, const Expr& low, const Expr& high,
                      const Expr& zero_point) {
  return Halide::cast<uint8_t>(bits_of(ieee::add(bounded(steps, low, high), kIntegerRounder)) +
                               zero_point);
}

// The bits of the nearest integer plus kIntegerRounder, which are in the order of the numbers.
// Clamps of integers leave the float units free. NaN gives either bound.
inline Expr rounded_within(const Expr& steps, const Expr& low, const Expr& high) {
  const auto rounded = [](const Expr& value) { return bits_of(ieee::add(value, kIntegerRounder)); };
  return min(max(rounded(steps), rounded(low)), rounded(high));
}

// The scale and the zero point of an input, as two of its generator's inputs and a flip.
struct Dequantization {
  explicit Dequantization(const std::string& name)
      : flip(name + "_flip"), zero(name + "_zero"), scale(name + "_ratio") {}

  Expr steps(const Expr& byte) const { return Halide::cast<float>(flipped(byte, flip) - zero); }
  Expr operator()(const Expr& byte) const { return ieee::mul(steps(byte), scale); }

  Halide::GeneratorInput<int> flip, zero;
  Halide::GeneratorInput<float> scale;
};

// The same for an output, of a value that is in its steps.
struct Quantization {
  Expr operator()(const Expr& steps) const {
    return Halide::cast<uint8_t>(rounded_within(steps, low, high) + zero_point);
  }

  Halide::GeneratorInput<float> low{"output_low"}, high{"output_high"};
  Halide::GeneratorInput<int> zero_point{"output_zero"};
};

}  // namespace autokernel::generators
