// Elementary functions in f32, alike on every back end. Unlike Halide's own under fast-math, they
// take infinity and NaN.
#pragma once

#include "schedules/ieee.h"

namespace autokernel::schedules {

inline Expr negated(const Expr& x) { return float_of(bits_of(x) ^ INT32_MIN); }

// NaN in either gives NaN.
inline Expr maximum(const Expr& a, const Expr& b) {
  return choose(ieee::less(a, b) || holds_nan(b), b, a);
}
inline Expr minimum(const Expr& a, const Expr& b) {
  return choose(ieee::less(b, a) || holds_nan(b), b, a);
}

// NaN stays NaN.
inline Expr clamped(const Expr& x, const Expr& low, const Expr& high) {
  const Expr raised = choose(ieee::less(x, low), low, x);
  return choose(ieee::less(high, raised), high, raised);
}

// Clamps to within `limit` of zero, NaN too, so that fast-math may take over.
inline Expr finite(const Expr& x, float limit) {
  const Expr largest = bits_of(limit);
  return float_of(min(magnitude_bits(x), largest) | sign_bit(x));
}

inline Expr polynomial(const Expr& x, const std::vector<float>& lowest_first) {
  Expr sum = lowest_first.back();
  for (auto next = lowest_first.rbegin() + 1; next != lowest_first.rend(); ++next)
    sum = sum * x + *next;
  return sum;
}

// x 2^n, for n within 250 of zero.
inline Expr scaled(const Expr& x, const Expr& n) {
  const auto power = [](const Expr& exponent) {
    return float_of(Halide::cast<uint32_t>(exponent + 127) << 23);
  };
  return ieee::mul(ieee::mul(x, power(n >> 1)), power(n - (n >> 1)));
}

// For x within 250 of zero. Baseline x86 has no instruction that rounds.
inline Expr nearest_integer(const Expr& x) { return Halide::cast<int>(x + 256.5F) - 256; }

inline Expr rounded_down(const Expr& x) {
  constexpr float kWhole = 0x1p23F;  // All floats from here on are.
  const Expr cut = Halide::cast<float>(Halide::cast<int>(finite(x, kWhole)));
  const Expr lower = choose(ieee::less(x, cut), cut - 1, cut);
  return choose(magnitude_bits(x) >= bits_of(kWhole), x, float_of(bits_of(lower) | sign_bit(x)));
}

// 1 + x + x x polynomial(x). On Arm, LLVM would multiply out the 1 of a plain polynomial.
inline Expr one_plus_series(const Expr& x, const std::vector<float>& from_the_square) {
  return ieee::add(ieee::fused(polynomial(x, from_the_square), ieee::mul(x, x), x), 1.0F);
}

// For x within 0.35 of zero.
inline Expr small_exponential(const Expr& x) {
  return one_plus_series(x, {1 / 2.0F, 1 / 6.0F, 1 / 24.0F, 1 / 120.0F, 1 / 720.0F, 1 / 5040.0F});
}

// Gives zero in place of a subnormal, on which some CPUs take a hundred cycles.
inline Expr exponential(const Expr& x) {
  constexpr float kLeast = -87.3365F;
  const Expr within = max(finite(x, 89), kLeast);
  const Expr n = nearest_integer(within * 1.44269504F);
  // The first part of ln 2 is short enough for its product to be exact.
  const Expr steps = Halide::cast<float>(n);
  const Expr rest = ieee::sub(ieee::sub(within, steps * 0.693359375F), steps * -2.12194440e-4F);
  const Expr result = choose(ieee::less(x, kLeast), 0.0F, scaled(small_exponential(rest), n));
  return choose(holds_nan(x), x, result);
}

// Adding this rounds to an integer, and leaves that plus 127 in the lowest bits.
constexpr float kExponentRounder = 0x1.8p23F + 127;

// exp(x) for an x that is not above zero, in a third of the instructions.
inline Expr falling_exponential(const Expr& x) {
  const Expr rounded = ieee::add(x * 1.44269504F, kExponentRounder);
  const Expr steps = ieee::sub(rounded, kExponentRounder);
  const Expr rest = ieee::add(x, steps * -0.693359375F) + steps * 2.12194440e-4F;
  const Expr curve = one_plus_series(
      rest, {0.499999940F, 0.166665211F, 0.0416683890F, 0.00836871006F, 0.00138146128F});
  const Expr power = float_of(Halide::reinterpret<uint32_t>(rounded) << 23);
  return choose(ieee::less(x, -87.3365F), 0.0F, ieee::mul(curve, power));
}

inline Expr sigmoid(const Expr& x) {
  const Expr small = falling_exponential(float_of(bits_of(x) | INT32_MIN));
  return ieee::div(choose(bits_of(x) < 0, small, 1.0F), ieee::add(1.0F, small));
}

inline Expr hyperbolic_tangent(const Expr& x) {
  const Expr a = abs(finite(x, 10));
  const Expr small = ieee::mul(
      a, polynomial(ieee::mul(a, a), {1, -1 / 3.0F, 2 / 15.0F, -17 / 315.0F, 62 / 2835.0F}));
  const Expr fall = falling_exponential(ieee::mul(-2.0F, a));
  const Expr large = ieee::sub(1.0F, ieee::div(2 * fall, fall + 1));
  return choose(holds_nan(x), x, float_of(bits_of(select(a < 0.25F, small, large)) | sign_bit(x)));
}

// Past 5, it is 1 in f32, and Halide's polynomial would overflow.
inline Expr error_function(const Expr& x) { return choose(holds_nan(x), x, erf(finite(x, 5))); }

inline Expr square_root(const Expr& x) {
  const Expr root = choose(magnitude_bits(x) >= kInfinityBits, x, sqrt(x));
  return choose(ieee::less(x, 0.0F), float_of(kNanBits), root);
}

// log2 |x| as a whole number and a rest within 0.5 of zero, for an x that is finite and not zero.
inline std::pair<Expr, Expr> binary_logarithm(const Expr& x) {
  constexpr int kRootOfHalf = 0x3f3504f3;
  const Expr is_subnormal = magnitude_bits(x) < (1 << 23);
  const Expr normal =
      select(is_subnormal, bits_of(Halide::cast<float>(magnitude_bits(x))), magnitude_bits(x));
  const Expr octaves = (normal - kRootOfHalf) >> 23;
  const Expr m = float_of(((normal - kRootOfHalf) & 0x7fffff) + kRootOfHalf);
  const Expr s = ieee::div(ieee::sub(m, 1.0F), m + 1);
  return {Halide::cast<float>(octaves - select(is_subnormal, 149, 0)),
          2.88539008F * s * polynomial(s * s, {1, 1 / 3.0F, 1 / 5.0F, 1 / 7.0F, 1 / 9.0F})};
}

// |x|^y, for an x that is finite and not zero. It is exact where both are powers of two.
inline Expr power_of_magnitude(const Expr& x, const Expr& y) {
  const auto [octaves, log2_m] = binary_logarithm(x);
  const Expr exponent = finite(y, 1e30F);
  const Expr whole = ieee::mul(exponent, octaves);
  const Expr part = ieee::mul(exponent, log2_m);
  const Expr n = nearest_integer(finite(whole + part, 200));
  const Expr rest = ieee::add(ieee::sub(whole, Halide::cast<float>(n)), part);
  return scaled(small_exponential(finite(rest, 1) * 0.693147181F), n);
}

// |x|^n, for n from 0 to 15. It is exact if f32 holds the result, as only a power of two's higher
// powers can be.
inline Expr power_by_squaring(const Expr& x, const Expr& n) {
  Expr square = float_of(magnitude_bits(x)), result = 1.0F;
  for (int bit = 1; bit < 16; bit *= 2) {
    result = choose((n & bit) != 0, ieee::mul(result, square), result);
    square = ieee::mul(square, square);
  }
  return result;
}

// With the special cases of C's pow().
inline Expr power(const Expr& x, const Expr& y) {
  const Expr is_infinite = magnitude_bits(x) == kInfinityBits;
  const Expr is_extreme = is_infinite || magnitude_bits(x) == 0;
  const Expr bounded = finite(y, 0x1p25F);  // All floats from there on are even.
  const Expr truncated = Halide::cast<int>(bounded);
  const Expr is_whole = ieee::equal(Halide::cast<float>(truncated), bounded);
  const Expr magnitude = select(
      is_extreme, select(is_infinite == (bits_of(y) > 0), kInfinityBits, 0),
      is_whole && (truncated & ~15) == 0, bits_of(power_by_squaring(x, truncated)),
      bits_of(y) == bits_of(0.5F), bits_of(square_root(x)), bits_of(power_of_magnitude(x, y)));
  const Expr has_no_value =
      holds_nan(x) || holds_nan(y) || (bits_of(x) < 0 && !is_extreme && !is_whole);
  const Expr sign = select(is_whole && (truncated & 1) == 1, sign_bit(x), 0);
  return float_of(select(magnitude_bits(y) == 0 || bits_of(x) == bits_of(1.0F), bits_of(1.0F),
                         has_no_value, kNanBits, magnitude | sign));
}

}  // namespace autokernel::schedules
