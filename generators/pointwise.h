// What the elementwise family's generators share.
#pragma once

#include <map>

#include "generators/stored.h"
#include "schedules/contract.h"
#include "schedules/elements.h"
#include "schedules/elementwise.h"
#include "schedules/passes/branches.h"

namespace autokernel::generators {

using contract::kPointwiseRank;

// Computes only the formula whose name is number `which` in `names`.
template <class Names>
Halide::Expr one_of(const Halide::Expr& which, const Names& names,
                    const std::map<std::string, Halide::Expr>& formulas) {
  Halide::Expr result = Halide::Internal::make_zero(formulas.begin()->second.type());
  for (int i = 0; i < static_cast<int>(names.size()); ++i) {
    if (const auto formula = formulas.find(names[i]); formula != formulas.end())
      result = schedules::branch(which == i, formula->second, result);
  }
  return result;
}

template <class Derived>
class Pointwise : public Halide::Generator<Derived> {
 public:
  Halide::GeneratorParam<std::string> types{"types", "f32"};
  Halide::GeneratorParam<bool> wide{"wide", true};

 protected:
  StoredFloats floats() const { return {types, this->get_target()}; }

  void schedule_points(const Halide::Func& output, const schedules::Buffers& inputs,
                       bool broadcasts = true) {
    schedules::schedule_elementwise(this->get_pipeline(), {output, inputs, {}, wide, broadcasts},
                                    this->get_target());
    schedules::take_branches(this->get_pipeline());
  }

  // The scale and the zero point mostly stay the same along a row.
  void schedule_scaled(Halide::Func output, const Halide::ImageParam& input,
                       const Halide::ImageParam& scale, const Halide::ImageParam& zero_point) {
    schedule_points(output, {input, scale, zero_point});
    if (!this->get_target().has_gpu_feature())
      output.specialize(scale.dim(0).stride() == 0 && zero_point.dim(0).stride() == 0);
  }

  const std::vector<Halide::Var> at = schedules::coordinates(kPointwiseRank);

 private:
  friend Derived;
  Pointwise() = default;
};

}  // namespace autokernel::generators
