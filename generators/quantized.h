// What a quantised matmul or convolution does around its sums of bytes.
#pragma once

#include "generators/activation.h"
#include "generators/rounding.h"
#include "schedules/ops/quantized.h"

namespace autokernel::generators {

// These are some of its generator's inputs, and a term that is switched off is never read. The
// kernels multiply the bytes as they are, and take the zero points off afterwards.
class QuantizedEpilogue : public Activation {
 public:
  // `offset` is what the schedule takes off each unsigned input byte.
  void define(int offset, const Expr& weight_sum) {
    using Halide::cast;
    input_zero_() =
        flipped(branch(has_input_zero != 0, input_zero(0), cast<uint8_t>(0)), input_flip) - offset;
    input_scale_() = branch(has_input_scale != 0, input_scale(0), 1.0F);
    // Whole tiles read these, past the last column.
    const Halide::RDom given(0, select(has_weight_zeros != 0, weight_zeros.width(), 0), "given");
    weight_zero_(n, group) = weight_flip - 128;
    weight_zero_(given, group) = flipped(weight_zeros(given, group), weight_flip) - 128;
    start_(n, group) = wrapping(branch(has_integer_bias != 0, bias(n, group), 0)) -
                       wrapping(input_zero_()) * wrapping(weight_sum);
    const Expr scale = branch(has_weight_scales != 0, weight_scales(n, group), 1.0F);
    multiplier_(n, group) = ieee::div(ieee::mul(input_scale_(), scale), divisor);
    offset_(n, group) = branch(has_offset != 0, ieee::div(float_of(bias(n, group)), divisor), 0.0F);
  }

  // For a GPU: has all that a column needs come from the Func that it returns, so that one kernel
  // works it out. The sums are then to lack only each row's own sum, times the weights' zero point.
  Halide::Func gather_columns(const Expr& depth) {
    const Halide::Var which("which");
    const Expr zero =
        flipped(branch(has_weight_zeros != 0, weight_zeros(n, group), Halide::cast<uint8_t>(0)),
                weight_flip) -
        128;
    const Expr start = start_(n, group) + wrapping(depth) * wrapping(zero * input_zero_());
    Halide::Func columns("columns");
    columns(n, group, which) =
        mux(which, {zero, Halide::cast<int>(start), bits_of(multiplier_(n, group)),
                    bits_of(offset_(n, group))});
    for (Halide::Func* each : {&weight_zero_, &start_, &multiplier_, &offset_})
      *each = Halide::Func(each->name() + "_gathered");
    weight_zero_(n, group) = columns(n, group, 0);
    start_(n, group) = wrapping(columns(n, group, 1));
    multiplier_(n, group) = float_of(columns(n, group, 2));
    offset_(n, group) = float_of(columns(n, group, 3));
    return columns;
  }

  DotSchedule::Conversion staging_for(const DotSchedule& plan) const {
    return [&](const Expr& byte) {
      return cast(plan.staged_type(), byte ^ Halide::cast<uint8_t>(input_flip ^ plan.offset()));
    };
  }

  // Unsigned weights are packed less 128, which gives them a zero point.
  void take_off_weight_zeros(DotSchedule& plan) const {
    plan.take_off_zeros(has_weight_zeros != 0 || weight_flip == 0, weight_zero_(n, group),
                        input_zero_());
  }

  // Both less the offsets that the bytes have in the kernel.
  Expr input_zero_point() const { return input_zero_(); }
  Expr weight_zero_point(const Expr& column, const Expr& of_group) const {
    return weight_zero_(column, of_group);
  }

  // `sum` lacks the bias and the input's zero point. The type of `residual` is the result's.
  Expr operator()(const Expr& sum, const std::vector<Expr>& at, const Expr& residual) const {
    // Halide would convert a negative float straight to unsigned.
    const Expr whole = sum.type().is_float()
                           ? Halide::cast<int>(sum) + Halide::cast<int>(start_(at))
                           : Halide::cast<int>(wrapping(sum) + start_(at));
    const Expr real = Halide::cast<float>(whole);
    if (residual.type().is_float()) {
      const Expr value =
          real * multiplier_(at) + offset_(at) + branch(has_residual != 0, residual, 0.0F);
      return branch(is_raw != 0, float_of(whole), activate(value, slope));
    }
    // With no FMA, which not every processor has.
    const Expr scaled = ieee::mul(real, multiplier_(at));
    const Expr steps = branch(has_offset != 0, ieee::add(scaled, offset_(at)), scaled);
    const Expr rounded =
        ieee::sub(float_of(rounded_within(steps, sum_low, sum_high)), kIntegerRounder);
    const Expr first = branch(rounds_sum != 0, ieee::mul(rounded, sum_ratio), steps);
    return to_output(branch(has_residual != 0, ieee::add(first, from_residual(residual)), first));
  }

  QuantizedTerms terms(const Halide::OutputImageParam& output,
                       const Halide::ImageParam& residual) const {
    std::vector<Case> cases;
    for (const int adds : {0, 1}) {
      Case common{{output.dim(0).stride(), 1}, {has_residual, adds}};
      if (adds == 1) common.emplace_back(residual.dim(0).stride(), 1);
      const auto also = [&](const Case& more) {
        Case& each = cases.emplace_back(common);
        each.insert(each.end(), more.begin(), more.end());
      };
      if (residual.type().is_float()) {
        also({{is_raw, 0}, {activation, contract::kClamp}});
        if (adds == 0) also({{is_raw, 0}, {activation, contract::kGelu}}), also({{is_raw, 1}});
      } else {
        for (const int offsets : {0, 1}) also({{has_offset, offsets}, {rounds_sum, adds}});
      }
    }
    return {{input_zero_, input_scale_},
            {weight_zero_, start_, multiplier_, offset_},
            {input_zero, input_scale, weight_zeros, weight_scales, bias, residual, output},
            cases};
  }

  static Expr wrapping(const Expr& value) { return Halide::cast<uint32_t>(value); }

  const Halide::Var n{"n"}, group{"group"};

  Halide::GeneratorInput<Halide::Buffer<uint8_t, 1>> input_zero{"input_zero"};
  Halide::GeneratorInput<Halide::Buffer<float, 1>> input_scale{"input_scale"};
  // (column, group). The bias is i32, or the bits of an f32 offset.
  Halide::GeneratorInput<Halide::Buffer<uint8_t, 2>> weight_zeros{"weight_zeros"};
  Halide::GeneratorInput<Halide::Buffer<float, 2>> weight_scales{"weight_scales"};
  Halide::GeneratorInput<Halide::Buffer<int32_t, 2>> bias{"bias"};
  Halide::GeneratorInput<int> input_flip{"input_flip"}, weight_flip{"weight_flip"},
      has_input_zero{"has_input_zero"}, has_input_scale{"has_input_scale"},
      has_weight_zeros{"has_weight_zeros"}, has_weight_scales{"has_weight_scales"},
      has_integer_bias{"has_integer_bias"}, has_offset{"has_offset"}, has_residual{"has_residual"};
  Halide::GeneratorInput<int> is_raw{"is_raw"};  // An f32 output then holds the bits of i32 sums.
  // For an output of bytes: the scale that the sum is first put in, and whether it is rounded
  // there.
  Halide::GeneratorInput<float> divisor{"divisor"}, sum_low{"sum_low"}, sum_high{"sum_high"},
      sum_ratio{"sum_ratio"};
  Halide::GeneratorInput<int> rounds_sum{"rounds_sum"};
  Dequantization from_residual{"residual"};
  Quantization to_output;

 private:
  Halide::Func input_zero_{"input_zero_point"}, input_scale_{"input_step"},
      weight_zero_{"weight_zero_point"}, start_{"start"}, multiplier_{"multiplier"},
      offset_{"offset"};
};

}  // namespace autokernel::generators
