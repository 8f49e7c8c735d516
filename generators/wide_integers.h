// Arithmetic on 64-bit integers, in 32-bit words. It wraps.
#pragma once

#include "generators/conversions.h"

namespace autokernel::generators {

// How a kernel reads integers of 32 or 64 bits. These are two of its generator's inputs.
struct Widening {
  explicit Widening(const std::string& name)
      : is_wide(name + "_is_wide"), is_signed(name + "_is_signed") {}

  Words operator()(const Expr& low, const Expr& high) const {
    return {word_of(low), word_of(select(is_wide != 0, high, is_signed != 0, low >> 31, 0))};
  }

  Halide::GeneratorInput<int> is_wide, is_signed;
};

inline Words either(const Expr& condition, const Words& taken, const Words& otherwise) {
  return {select(condition, taken.low, otherwise.low),
          select(condition, taken.high, otherwise.high)};
}

inline Expr is_equal(const Words& x, const Words& y) { return x.low == y.low && x.high == y.high; }

inline Expr is_less(const Words& x, const Words& y, const Expr& is_signed) {
  const Expr flip = word_of(is_signed) << 31;
  return (x.high ^ flip) < (y.high ^ flip) || (x.high == y.high && x.low < y.low);
}

inline Words operator+(const Words& x, const Words& y) {
  return {x.low + y.low, x.high + y.high + one_if(~x.low < y.low)};
}

inline Words operator-(const Words& x, const Words& y) {
  return {x.low - y.low, x.high - y.high - one_if(x.low < y.low)};
}

inline Words operator*(const Words& x, const Words& y) {
  const Expr a = x.low, b = y.low;
  const Expr middle = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
  const Expr other = (a & 0xffff) * (b >> 16) + (middle & 0xffff);
  return {a * b, (a >> 16) * (b >> 16) + (middle >> 16) + (other >> 16) + a * y.high + x.high * b};
}

// A count that is negative, or past 63, shifts every bit out.
inline Words shifted_left(const Words& x, const Words& count) {
  const Expr by = count.low & 31, zero = word_of(0);
  const Words near{x.low << by, (x.high << by) | ((x.low >> 1) >> (by ^ 31))};
  return either(count.high != 0 || count.low > 63, {zero, zero},
                either(count.low > 31, {zero, near.low}, near));
}

inline Words shifted_right(const Words& x, const Words& count, const Expr& is_signed) {
  const Expr by = count.low & 31;
  const Expr fill = word_of(select(is_signed != 0, bits_of(x.high) >> 31, 0));
  const auto across = [&](const Expr& low, const Expr& high) {
    return (low >> by) | ((high << 1) << (by ^ 31));
  };
  const Words near{across(x.low, x.high), across(x.high, fill)};
  return either(count.high != 0 || count.low > 63, {fill, fill},
                either(count.low > 31, {near.high, fill}, near));
}

// The quotient towards zero, and the remainder. Both are 0 if y is.
inline std::pair<Words, Words> divided(const Words& x, const Words& y, const Expr& is_signed) {
  const auto is_negative = [&](const Words& each) {
    return is_signed != 0 && bits_of(each.high) < 0;
  };
  const Words zero{word_of(0), word_of(0)}, one{word_of(1), word_of(0)};
  const Expr has_divisor = !is_equal(y, zero);
  const Words divisor = either(has_divisor, negated_if(is_negative(y), y), one);
  Words rest = either(has_divisor, negated_if(is_negative(x), x), zero), quotient = zero;
  // Each estimate falls a little short, and gives 19 more bits.
  const Expr inverse = ieee::div(1 - 0x1p-20F, f32_of_unsigned(divisor));
  for (int step = 0; step < 4; ++step) {
    const Words part = truncated(ieee::mul(f32_of_unsigned(rest), inverse));
    quotient = quotient + part;
    rest = rest - part * divisor;
  }
  const Expr is_done = is_less(rest, divisor, 0);
  return {negated_if(is_negative(x) != is_negative(y), either(is_done, quotient, quotient + one)),
          negated_if(is_negative(x), either(is_done, rest, rest - divisor))};
}

}  // namespace autokernel::generators
