// What follows the sum of a matmul or a convolution.
#pragma once

#include "generators/activation.h"
#include "schedules/ops/gemm.h"

namespace autokernel::generators {

// activation(scale sum + bias + residual). These are some of its generator's inputs, and a term
// that is switched off is never read.
struct Epilogue : Activation {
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
    return activate(value, optional(has_slopes, slopes(channel), slope),
                    element.type.bits() == 16 && has_quick_math(target));
  }

  // The same as steps, for CUDA.
  std::vector<EpilogueStep> steps(const std::vector<Expr>& channel, const Expr& residual,
                                  const Halide::Target& target,
                                  const std::vector<EpilogueStep>& others) const {
    const auto plus = [&](const Expr& stored) {
      return [term = element.widened(stored, target)](const Expr& sum) { return sum + term; };
    };
    std::vector<EpilogueStep> all{
        {has_scales != 0, [scale = element.widened(scales(channel), target)](const Expr& sum) {
           return sum * scale;
         }}};
    all.insert(all.end(), others.begin(), others.end());
    all.insert(all.end(),
               {{has_bias != 0, plus(bias(channel))}, {has_residual != 0, plus(residual)}});
    const auto add = [&](contract::Activation which, const Expr& also, const Expr& leak,
                         bool by_erf = false) {
      all.push_back(
          {activation == which && also, [=, is_quick = element.type.bits() == 16](const Expr& sum) {
             return activate(sum, leak, is_quick, Expr(int{which}),
                             Halide::Internal::make_bool(by_erf));
           }});
    };
    const Expr yes = Halide::Internal::const_true();
    add(contract::kClamp,
        bits_of(clamp_min) != kMinusInfinityBits || bits_of(clamp_max) != kInfinityBits, 0.0F);
    add(contract::kGelu, gelu_form == contract::kByErf, 0.0F, true);
    add(contract::kGelu, gelu_form != contract::kByErf, 0.0F);
    for (const auto which : {contract::kSilu, contract::kHardSwish}) add(which, yes, 0.0F);
    add(contract::kLeakyRelu, has_slopes == 0, slope);
    add(contract::kLeakyRelu, has_slopes != 0, element.widened(slopes(channel), target));
    return all;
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

  // The usual cases, and each activation of mobile networks and transformers after a bias.
  std::vector<Case> frequent(const std::vector<Case>& usual) const {
    std::vector<Case> cases = usual;
    for (const int function : {contract::kSilu, contract::kHardSwish, contract::kGelu}) {
      for (auto& [input, value] : cases.emplace_back(usual.at(1))) {
        if (Halide::Internal::equal(input, activation)) value = function;
      }
    }
    return cases;
  }

  Halide::GeneratorInput<Halide::Buffer<>> bias{"bias"}, scales{"scales"}, slopes{"slopes"};
  Halide::GeneratorInput<int> has_bias{"has_bias"}, has_scales{"has_scales"},
      has_slopes{"has_slopes"}, has_residual{"has_residual"};
  Element element;
};

}  // namespace autokernel::generators
