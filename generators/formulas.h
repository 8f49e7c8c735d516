// The elementwise functions of f32, by name.
#pragma once

#include <map>

#include "schedules/functions.h"
#include "schedules/trigonometry.h"

namespace autokernel::generators {

using namespace schedules;

// Each takes as many of x, p and q as it needs. A bool is 0 or 1.
inline std::map<std::string, Expr> formulas_of(const Expr& x, const Expr& p, const Expr& q) {
  const auto hard_sigmoid = [&](const Expr& slope, const Expr& offset) {
    return clamped(ieee::add(ieee::mul(x, slope), offset), 0.0F, 1.0F);
  };
  const auto holds = [](const Expr& value) { return magnitude_bits(value) != 0; };
  const auto truth = [](const Expr& condition) { return choose(condition, 1.0F, 0.0F); };
  const Expr near = finite(x, 20);
  return {{"copy", x},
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
          {"gelu", ieee::mul(x, 0.5F + 0.5F * erf(finite(near * 0.70710678F, 5)))},
          // (1 + tanh u) / 2 is sigmoid(2u).
          {"gelu_tanh", ieee::mul(x, sigmoid(near * (1.59576912F + 0.0713548163F * near * near)))},
          {"hard_swish", ieee::mul(x, hard_sigmoid(1 / 6.0F, 0.5F))},
          {"swish", ieee::mul(x, sigmoid(ieee::mul(x, p)))},
          {"leaky_relu", choose(ieee::less(x, 0.0F), ieee::mul(x, p), x)},
          {"clamp", clamped(x, p, q)},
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

}  // namespace autokernel::generators
