// Sine, cosine and arctangent of any f32, in 32-bit arithmetic.
#pragma once

#include "schedules/functions.h"

namespace autokernel::schedules {

// The fraction of |x| / 2 pi, in units of 2^-32, for |x| from 0.5 on. As in Payne and Hanek's
// method, only the 64 bits of 1 / 2 pi that reach that fraction are multiplied.
inline Expr turns_of(const Expr& x) {
  constexpr uint32_t kBits[] = {0,          0x28be60db, 0x9391054a, 0x7f09d5f4,
                                0x7d4d3770, 0x36d8a566, 0x4f10e410};
  const Expr magnitude = Halide::reinterpret<uint32_t>(magnitude_bits(x));
  const Expr start = (magnitude >> 23) - 118, shift = start & 31;
  const auto word = [&](int next) {
    Expr chosen = Expr(kBits[next]);
    for (int i = 1; i < 5; ++i) chosen = select((start >> 5) == i, Expr(kBits[i + next]), chosen);
    return chosen;
  };
  const auto window = [&](int i) {
    return (word(i) << shift) | ((word(i + 1) >> 1) >> (shift ^ 31));
  };
  const Expr digits = (magnitude & 0x7fffff) | 0x800000, low = window(1) >> 12;
  return digits * window(0) + (((digits >> 12) * low) >> 8) + (((digits & 0xfff) * low) >> 20);
}

// sin(|x| + quarters pi / 2).
inline Expr shifted_sine(const Expr& x, int quarters) {
  const Expr is_small = magnitude_bits(x) < bits_of(0.75F), turns = turns_of(x);
  const Expr nearest = (turns + (1 << 29)) >> 30;
  const Expr quadrant = select(is_small, 0, bits_of(nearest)) + quarters;
  const Expr rest = choose(is_small, float_of(magnitude_bits(x)),
                           Halide::cast<float>(bits_of(turns - (nearest << 30))) * 1.46291808e-9F);
  const Expr square = rest * rest;
  const Expr value = choose(
      (quadrant & 1) != 0,
      polynomial(square, {1, -1 / 2.0F, 1 / 24.0F, -1 / 720.0F, 1 / 40320.0F, -1 / 3628800.0F}),
      ieee::mul(rest, polynomial(square, {1, -1 / 6.0F, 1 / 120.0F, -1 / 5040.0F, 1 / 362880.0F})));
  return choose(magnitude_bits(x) >= kInfinityBits, float_of(kNanBits),
                choose((quadrant & 2) != 0, negated(value), value));
}

inline Expr sine(const Expr& x) { return float_of(bits_of(shifted_sine(x, 0)) ^ sign_bit(x)); }
inline Expr cosine(const Expr& x) { return shifted_sine(x, 1); }

// atan2(y, x), where they are not both infinite.
inline Expr angle_of(const Expr& y, const Expr& x) {
  constexpr float kEighthTurn = 0.785398163F;
  const Expr a = magnitude_bits(y), b = magnitude_bits(x);
  const Expr ratio = ieee::div(float_of(min(a, b)), float_of(max(max(a, b), 1)));
  // Past tan(pi / 8), the angle is measured from the diagonal.
  const Expr is_far = ratio > 0.414213562F;
  const Expr t = select(is_far, (ratio - 1) / (ratio + 1), ratio);
  const Expr series = polynomial(t * t, {1, -1 / 3.0F, 1 / 5.0F, -1 / 7.0F, 1 / 9.0F, -1 / 11.0F,
                                         1 / 13.0F, -1 / 15.0F, 1 / 17.0F});
  const Expr octant = ieee::add(select(is_far, kEighthTurn, 0.0F), t * series);
  const Expr quadrant = choose(a > b, ieee::sub(2 * kEighthTurn, octant), octant);
  const Expr half = choose(bits_of(x) < 0, ieee::sub(4 * kEighthTurn, quadrant), quadrant);
  return float_of(select(max(a, b) > kInfinityBits, kNanBits, bits_of(half) | sign_bit(y)));
}

}  // namespace autokernel::schedules
