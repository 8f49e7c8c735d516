// SiLU and GELU are x sigmoid(logit), each with a logit of its own.
#pragma once

#include "schedules/functions.h"
#include "schedules/passes/ptx_math.h"

namespace autokernel::generators {

using namespace schedules;

// Past this, each GELU's sigmoid is 0 or 1.
inline Expr within_gelu_range(const Expr& x) { return clamp(x, -64.0F, 64.0F); }

// A logit over x, from x x. The normal distribution is that sigmoid to within 3e-8.
inline Expr erf_gelu_gain(const Expr& square) {
  return polynomial(square, {1.59576988F, 0.0726661691F, -6.51899252e-5F, -1.106124e-4F,
                             7.92949134e-6F, -2.64526897e-7F, 3.51234805e-9F});
}

constexpr float kTanhGeluGain = 1.59576912F, kTanhGeluCubic = 0.0713548163F;

// For CUDA and a result of 16 bits.
inline Expr quickly_gated(const Expr& x, const Expr& logit) {
  return ieee::mul(x, quick_reciprocal(ieee::add(quick_exp2(logit * -1.44269504F), 1.0F)));
}

}  // namespace autokernel::generators
