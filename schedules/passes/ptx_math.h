// Single instructions of CUDA, for kernels whose results have 16 bits.
#pragma once

#include "schedules/elements.h"
#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Halide's own runtime would not expand them.
inline bool has_quick_math(const Halide::Target& target) {
  return target.features_all_of({Halide::Target::CUDA, Halide::Target::NoRuntime});
}

// To within 2^-22. A subnormal result is 0.
Expr quick_exp2(const Expr& x);
Expr quick_reciprocal(const Expr& x);

// The index itself. LLVM would regroup the sums that it is part of, and hold each of their steady
// parts in a register for a whole loop.
Expr kept_whole(const Expr& index);

// The one that is not NaN.
Expr larger_number(const Expr& a, const Expr& b);

// As Element::narrowed(), two lanes at a time, from sm_80.
Expr narrowed_in_pairs(const Element& element, const Expr& value);
// For a pair of lanes that have one byte: its low half and its high one, less a zero point below
// 128, times a scale. The scale is the low half of `terms`, and nibble_bias() the high one.
Expr nibbles_in_pairs(const Element& element, const Expr& lane, const Expr& byte,
                      const Expr& terms);
Expr nibble_bias(const Element& element, const Expr& zero_point);

// A schedule that has either must call this.
void round_in_pairs(const Halide::Pipeline& pipeline);

}  // namespace autokernel::schedules
