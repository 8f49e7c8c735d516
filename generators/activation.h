#pragma once

#include "schedules/elements.h"
#include "schedules/ieee.h"

namespace autokernel::generators {

// GELU, or else a clamp, chosen at run time. NaN stays NaN.
inline Halide::Expr activation(const Halide::Expr& value, const Halide::Expr& gelu,
                               const Halide::Expr& low, const Halide::Expr& high) {
  using Halide::Expr;
  using Halide::Internal::Let;
  // Named, so that strict_float() applies to the comparisons and not to the sum that they compare.
  const Expr x = Halide::Internal::Variable::make(value.type(), "activation_input");
  // Past 5, erf is 1 in f32, and its polynomial would overflow.
  const Expr gate = 0.5F + 0.5F * erf(clamp(x * 0.70710678F, -5.0F, 5.0F));
  const Expr smooth = schedules::ieee::mul(x, gate);  // Reordered, it could overflow.
  const Expr raised = select(x < low, low, x);  // In this form, each is one instruction on x86.
  const Expr clamped = strict_float(select(high < raised, high, raised));
  return Let::make("activation_input", value, schedules::branch(gelu, smooth, clamped));
}

}  // namespace autokernel::generators
