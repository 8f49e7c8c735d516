// Between f32 and 64-bit types, in 32-bit arithmetic: Metal and many OpenCL devices have no other.
#pragma once

#include "schedules/functions.h"

namespace autokernel::generators {

using namespace schedules;

// Both are uint32.
struct Words {
  Expr low;
  Expr high;
};

inline Expr word_of(const Expr& value) { return Halide::cast<uint32_t>(value); }
inline Expr one_if(const Expr& condition) { return select(condition, word_of(1), word_of(0)); }

inline Words negated_if(const Expr& condition, const Words& words) {
  return {select(condition, ~words.low + 1, words.low),
          select(condition, ~words.high + one_if(words.low == 0), words.high)};
}

// Bits that are shifted out leave a 1 at the bottom, so that the one rounding sees them.
inline Expr f32_of_unsigned(const Words& words) {
  const Expr length = clamp((bits_of(Halide::cast<float>(words.high)) >> 23) - 126, 1, 32);
  const Expr rest = word_of(32 - length);
  const Expr top = (words.high << rest) | ((words.low >> 1) >> word_of(length - 1)) |
                   one_if((words.low << rest) != 0);
  return select(words.high == 0, Halide::cast<float>(words.low),
                scaled(Halide::cast<float>(top), length));
}

inline Expr f32_of_signed(const Words& words) {
  const Expr magnitude = f32_of_unsigned(negated_if(bits_of(words.high) < 0, words));
  return float_of(bits_of(magnitude) | sign_bit(words.high));
}

inline Expr f32_of_double(const Words& words) {
  const Expr exponent = magnitude_bits(words.high) >> 20;
  const Expr fraction = bits_of(((words.high & 0xfffff) << 10) | (words.low >> 22) |
                                one_if((words.low & 0x3fffff) != 0));
  const Expr value =
      scaled(Halide::cast<float>(fraction | (1 << 30)), clamp(exponent - 1053, -200, 200));
  const Expr magnitude = select(exponent == 0x7ff && fraction != 0, kNanBits, bits_of(value));
  return float_of(magnitude | sign_bit(words.high));
}

inline Words double_of(const Expr& x) {
  const Expr bits = magnitude_bits(x);
  const Expr is_subnormal = bits < (1 << 23);
  const Expr normal = select(is_subnormal, bits_of(Halide::cast<float>(bits)), bits);
  const Expr bias = select(bits == 0, 0, is_subnormal, 896 - 149, bits >= kInfinityBits, 1792, 896);
  return {word_of(normal) << 29, word_of(((normal >> 3) + (bias << 20)) | sign_bit(x))};
}

// In two's complement, for an x whose magnitude is below 2^64.
inline Words truncated(const Expr& x) {
  const Expr magnitude = float_of(magnitude_bits(x));
  const Expr high = word_of(magnitude * 0x1p-32F);
  const Expr low = word_of(ieee::sub(magnitude, Halide::cast<float>(high) * 0x1p32F));
  return negated_if(bits_of(x) < 0, {low, high});
}

}  // namespace autokernel::generators
