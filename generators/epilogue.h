// What follows the sum of a matmul or a convolution.
#pragma once

#include "generators/functions.h"
#include "schedules/contract.h"
#include "schedules/elements.h"
#include "schedules/layouts.h"
#include "schedules/passes/tile_versions.h"

namespace autokernel::generators {

// activation(scale sum + bias + residual). These are some of its generator's inputs, and a term
// that is switched off is never read.
struct Epilogue {
  // The vectors have an element for each channel, and any further dimensions that `rank` asks for.
  void declare(const Element& type, int rank) {
    element = type;
    schedules::declare(type, rank, bias, scales, slopes);
  }

  Buffers vectors() const { return {bias, scales, slopes}; }

  // `others` is added too.
  Expr operator()(const Expr& sum, const std::vector<Expr>& channel, const Expr& residual,
                  const Halide::Target& target, const Expr& others = 0.0F) const {
    const auto optional = [&](const Expr& is_present, const Expr& stored, const Expr& otherwise) {
      return branch(is_present != 0, element.widened(stored, target), otherwise);
    };
    const Expr value = sum * optional(has_scales, scales(channel), 1.0F) + others +
                       optional(has_bias, bias(channel), 0.0F) +
                       optional(has_residual, residual, 0.0F);
    // Named, so that strict_float() applies to the comparisons and not to the sum that they
    // compare.
    const Expr x = Halide::Internal::Variable::make(value.type(), "activation_input");
    return Halide::Internal::Let::make("activation_input", value,
                                       activated(x, optional(has_slopes, slopes(channel), slope)));
  }

  // A clamp: alone, after a bias, and, given a `residual`, after both. `also` holds in each. A
  // CPU's versions need dense vectors.
  std::vector<Case> usual(const Halide::Target& target, const Halide::OutputImageParam& output,
                          const Halide::ImageParam* residual, const Case& also = {}) const {
    std::vector<Case> cases;
    for (int terms = 0; terms < (residual != nullptr ? 3 : 2); ++terms) {
      Case& each = cases.emplace_back(also);
      each.insert(each.end(), {{activation, contract::kClamp},
                               {has_scales, 0},
                               {has_bias, terms > 0},
                               {has_residual, terms > 1}});
      if (target.has_gpu_feature()) continue;
      each.emplace_back(output.dim(0).stride(), 1);
      if (terms > 0) each.emplace_back(bias.dim(0).stride(), 1);
      if (terms > 1) each.emplace_back(residual->dim(0).stride(), 1);
    }
    return cases;
  }

  Halide::GeneratorInput<Halide::Buffer<>> bias{"bias"}, scales{"scales"}, slopes{"slopes"};
  Halide::GeneratorInput<int> has_bias{"has_bias"}, has_scales{"has_scales"},
      has_slopes{"has_slopes"}, has_residual{"has_residual"}, activation{"activation"};
  Halide::GeneratorInput<float> clamp_min{"clamp_min"}, clamp_max{"clamp_max"}, slope{"slope"};
  Element element;

 private:
  // In this form, each is one instruction on x86, and NaN stays NaN.
  static Expr at_least(const Expr& x, const Expr& low) {
    return strict_float(select(x < low, low, x));
  }
  static Expr at_most(const Expr& x, const Expr& high) {
    return strict_float(select(high < x, high, x));
  }

  Expr activated(const Expr& x, const Expr& leak) const {
    // The normal distribution is the sigmoid of this, to within 3e-8.
    const Expr near = clamp(x, -8.0F, 8.0F);
    const Expr logit =
        near * polynomial(near * near, {1.59576988F, 0.0726661691F, -6.51899252e-5F, -1.106124e-4F,
                                        7.92949134e-6F, -2.64526897e-7F, 3.51234805e-9F});
    // Far below zero it divides by infinity, so minus infinity gives NaN, as in the unary op.
    const Expr smooth = ieee::div(
        x, one_plus_falling(clamp(branch(activation == contract::kGelu, logit, x), -89.0F, 80.0F)));
    const Expr gate =
        branch(activation == contract::kHardSwish, clamp(x * (1 / 6.0F) + 0.5F, 0.0F, 1.0F),
               choose(bits_of(x) < 0, leak, 1.0F));
    return branch(activation == contract::kClamp, at_most(at_least(x, clamp_min), clamp_max),
                  branch(activation <= contract::kSilu, smooth, ieee::mul(x, gate)));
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
