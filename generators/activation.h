#pragma once

#include "generators/gates.h"
#include "schedules/contract.h"
#include "schedules/elements.h"

namespace autokernel::generators {

using namespace schedules;

// The last step of an epilogue. These are some of its generator's inputs.
struct Activation {
  // With `is_quick`, for CUDA and a result of 16 bits, the smooth ones take single instructions.
  Expr activate(const Expr& value, const Expr& leak, bool is_quick = false, const Expr& known = {},
                const Expr& by_erf = {}) const {
    // Named, so that strict_float() applies to the comparisons and not to the sum that they
    // compare.
    const Expr x = Halide::Internal::Variable::make(value.type(), "activation_input");
    return Halide::Internal::Let::make(
        "activation_input", value,
        activated(x, leak, is_quick, known.defined() ? known : activation,
                  by_erf.defined() ? by_erf : gelu_form == contract::kByErf));
  }

  Halide::GeneratorInput<int> activation{"activation"};
  // These are no activations of their own, so that one version of a loop serves them all.
  Halide::GeneratorInput<int> gelu_form{"gelu_form"};
  Halide::GeneratorInput<float> clamp_min{"clamp_min"}, clamp_max{"clamp_max"}, slope{"slope"};

 private:
  // In this form, each is one instruction on x86, and NaN stays NaN.
  static Expr at_least(const Expr& x, const Expr& low) {
    return strict_float(select(x < low, low, x));
  }
  static Expr at_most(const Expr& x, const Expr& high) {
    return strict_float(select(high < x, high, x));
  }

  Expr activated(const Expr& x, const Expr& leak, bool is_quick, const Expr& which,
                 const Expr& by_erf) const {
    const Expr near = within_gelu_range(x), square = near * near;
    const Expr by_tanh = gelu_form == contract::kByTanh;
    const Expr of_others =
        choose(by_tanh, kTanhGeluCubic, 0.0F) * square + choose(by_tanh, kTanhGeluGain, 1.702F);
    const Expr logit = near * choose(by_erf, erf_gelu_gain(square), of_others);
    // Far below zero it divides by infinity, so minus infinity gives NaN, as in the unary op.
    const Expr gated = branch(which == contract::kGelu, logit, x);
    const Expr smooth = is_quick ? quickly_gated(x, gated)
                                 : ieee::div(x, one_plus_falling(clamp(gated, -89.0F, 80.0F)));
    const Expr gate =
        branch(which == contract::kHardSwish, clamp(x * (1 / 6.0F) + 0.5F, 0.0F, 1.0F),
               choose(bits_of(x) < 0, leak, 1.0F));
    return branch(which == contract::kClamp, at_most(at_least(x, clamp_min), clamp_max),
                  branch(which <= contract::kSilu, smooth, ieee::mul(x, gate)));
  }

  // 1 + exp(-t), for t from -89, where it overflows, to 80. The power of two is halved and the
  // curve doubled, so that both stay finite: on Arm, LLVM multiplies out their product.
  static Expr one_plus_falling(const Expr& t) {
    constexpr float kRounder = kExponentRounder - 1;
    const Expr rounded = ieee::add(t * -1.44269504F, kRounder);
    const Expr rest = t * -1.44269504F - ieee::sub(rounded, kRounder);
    const Expr curve = polynomial(
        rest, {2, 1.386293712F, 0.480444758F, 0.1110178612F, 0.01934341446F, 0.00264373546F});
    return curve * float_of(Halide::reinterpret<uint32_t>(rounded) << 23) + 1;
  }
};

}  // namespace autokernel::generators
