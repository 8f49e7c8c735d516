// The elementwise functions of f32, by name.
#pragma once

#include <map>

#include "generators/gates.h"
#include "generators/stored.h"
#include "schedules/elements.h"
#include "schedules/functions.h"
#include "schedules/trigonometry.h"

namespace autokernel::generators {

using namespace schedules;

inline Expr logarithm(const Expr& x) {
  const auto [octaves, rest] = binary_logarithm(x);
  return float_of(select(magnitude_bits(x) == 0, kMinusInfinityBits, bits_of(x) < 0, kNanBits,
                         bits_of(x) >= kInfinityBits, bits_of(x),
                         bits_of(ieee::mul(ieee::add(octaves, rest), 0.693147181F))));
}

// log(1 + x). The second term makes up for the rounding of the sum.
inline Expr logarithm_of_one_plus(const Expr& x) {
  const Expr sum = ieee::add(x, 1.0F);
  const Expr lost = ieee::div(ieee::sub(x, ieee::sub(sum, 1.0F)), sum);
  return ieee::add(logarithm(sum),
                   choose(bits_of(sum) > 0 && bits_of(sum) < bits_of(0x1p25F), lost, 0.0F));
}

inline Expr exponential_less_one(const Expr& x) {
  const Expr near = finite(x, 1);
  const Expr series = ieee::mul(
      x, polynomial(near, {1, 1 / 2.0F, 1 / 6.0F, 1 / 24.0F, 1 / 120.0F, 1 / 720.0F, 1 / 5040.0F}));
  return choose(magnitude_bits(x) < bits_of(0.35F), series, ieee::sub(exponential(x), 1.0F));
}

inline Expr rounded_to_even(const Expr& x) {
  constexpr float kWhole = 0x1p23F;
  const Expr nearest = ieee::sub(ieee::add(float_of(magnitude_bits(x)), kWhole), kWhole);
  return choose(magnitude_bits(x) >= bits_of(kWhole), x, float_of(bits_of(nearest) | sign_bit(x)));
}

// C's fmod, which is exact: x's digits times a power of two, modulo y's digits.
inline Expr float_remainder(const Expr& x, const Expr& y) {
  using Halide::cast;
  const auto exponent = [](const Expr& each) { return max(magnitude_bits(each) >> 23, 1); };
  const auto digits = [&](const Expr& each) {
    return magnitude_bits(each) - ((exponent(each) - 1) << 23);
  };
  const Expr modulus = max(digits(y), 1), inverse = 1 / cast<float>(modulus);
  // Right but for a multiple of the modulus, and under two of those. Each quotient is estimated in
  // f32 and lowered by its greatest error, so that no difference is negative.
  const auto product = [&](const Expr& a, const Expr& b) {
    const auto reduced = [&](const Expr& wrapped, const Expr& quotient) {
      return cast<int>(wrapped - cast<uint32_t>(quotient) * cast<uint32_t>(modulus));
    };
    const Expr rest = reduced(cast<uint32_t>(a) * cast<uint32_t>(b),
                              max(cast<int>(cast<float>(a) * cast<float>(b) * inverse) - 48, 0));
    return reduced(cast<uint32_t>(rest), cast<int>(cast<float>(rest) * inverse - 0.25F));
  };
  const Expr doublings = exponent(x) - exponent(y);
  Expr power = 1;
  for (int bit = 7; bit >= 0; --bit) power = product(power, power << ((doublings >> bit) & 1));
  Expr rest = product(digits(x), power);
  rest -= select(rest >= modulus, modulus, 0);
  const Expr magnitude = bits_of(scaled(cast<float>(rest), exponent(y) - 150));
  const Expr has_no_value =
      magnitude_bits(x) >= kInfinityBits || holds_nan(y) || magnitude_bits(y) == 0;
  return float_of(select(has_no_value, kNanBits, magnitude_bits(x) < magnitude_bits(y), bits_of(x),
                         magnitude | sign_bit(x)));
}

// By a tree of branches.
inline Expr pick(const Expr& which, const std::vector<Expr>& choices, int first = 0) {
  if (choices.size() == 1) return choices[0];
  const int half = static_cast<int>(choices.size()) / 2;
  return branch(which < first + half, pick(which, {choices.begin(), choices.begin() + half}, first),
                pick(which, {choices.begin() + half, choices.end()}, first + half));
}

// Each takes as many of x, p and q as it needs. A bool is 0 or 1.
inline std::map<std::string, Expr> formulas_of(const Expr& x, const Expr& p, const Expr& q) {
  const auto hard_sigmoid = [&](const Expr& slope, const Expr& offset) {
    return clamped(ieee::add(ieee::mul(x, slope), offset), 0.0F, 1.0F);
  };
  const auto holds = [](const Expr& value) { return magnitude_bits(value) != 0; };
  const auto truth = [](const Expr& condition) { return choose(condition, 1.0F, 0.0F); };
  const Expr near = finite(x, 20);
  return {
      {"copy", x},
      {"add", ieee::add(x, p)},
      {"subtract", ieee::sub(x, p)},
      {"multiply", ieee::mul(x, p)},
      {"divide", ieee::div(x, p)},
      {"maximum", maximum(x, p)},
      {"minimum", minimum(x, p)},
      {"power", power(x, p)},
      {"negate", negated(x)},
      {"abs", float_of(magnitude_bits(x))},
      {"floor", rounded_down(x)},
      {"ceil", negated(rounded_down(negated(x)))},
      {"sqrt", square_root(x)},
      {"exp", exponential(x)},
      {"erf", error_function(x)},
      {"tanh", hyperbolic_tangent(x)},
      {"sigmoid", sigmoid(x)},
      {"sin", sine(x)},
      {"cos", cosine(x)},
      {"atan", angle_of(x, 1.0F)},
      {"log", logarithm(x)},
      {"log1p", logarithm_of_one_plus(x)},
      {"expm1", exponential_less_one(x)},
      {"round", rounded_to_even(x)},
      {"remainder", float_remainder(x, p)},
      {"gelu", ieee::mul(x, 0.5F + 0.5F * erf(finite(near * 0.70710678F, 5)))},
      // (1 + tanh u) / 2 is sigmoid(2u).
      {"gelu_tanh", ieee::mul(x, sigmoid(near * (kTanhGeluGain + kTanhGeluCubic * near * near)))},
      {"hard_swish", ieee::mul(x, hard_sigmoid(1 / 6.0F, 0.5F))},
      {"swish", ieee::mul(x, sigmoid(ieee::mul(x, p)))},
      {"leaky_relu", choose(ieee::less(x, 0.0F), ieee::mul(x, p), x)},
      {"clamp", clamped(x, p, q)},
      {"affine", ieee::add(ieee::mul(x, p), q)},
      {"hard_sigmoid", hard_sigmoid(p, q)},
      {"where", choose(holds(x), p, q)},
      {"equal", truth(ieee::equal(x, p))},
      {"less", truth(ieee::less(x, p))},
      {"less_equal", truth(ieee::less_equal(x, p))},
      {"is_nan", truth(holds_nan(x))},
      {"not", truth(!holds(x))},
      {"and", truth(holds(x) && holds(p))},
      {"or", truth(holds(x) || holds(p))}};
}

// The same for a result of this type, whose rounding may hide the error of quicker ones.
inline std::map<std::string, Expr> formulas_for(const StoredFloats& result, const Expr& x,
                                                const Expr& p, const Expr& q) {
  std::map<std::string, Expr> formulas = formulas_of(x, p, q);
  if (result.element.type.bits() != 16 || !has_quick_math(result.target)) return formulas;
  const Expr near = within_gelu_range(x), square = near * near;
  formulas["swish"] = quickly_gated(x, ieee::mul(x, p));
  formulas["gelu"] = quickly_gated(x, near * erf_gelu_gain(square));
  formulas["gelu_tanh"] = quickly_gated(x, near * (kTanhGeluGain + kTanhGeluCubic * square));
  return formulas;
}

}  // namespace autokernel::generators
