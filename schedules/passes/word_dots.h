// Dot products of the four bytes in two words, as one operation that a formula can use.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// The sum of the products of `weights`' unsigned bytes, which have `bits`, and `signed_bytes`' own.
// Both are u32. On AArch64, weights of 8 bits count less dot_offset().
Expr word_dot(const Expr& weights, const Expr& signed_bytes, int bits);

int dot_offset(int bits, const Halide::Target& target);

// The product of the low 16 bits of `a` and of `b`, where `a` is from 0 to 32,767.
Expr short_product(const Expr& a, const Expr& b);

// Before VNNI, x86 is quickest with two sums of 16 bits in each word.
bool sums_in_pairs(const Halide::Target& target);

// Adds the products of the first two bytes to the low half of `sums`, and those of the others to
// the high half. The weights have at most 7 bits, and the halves wrap.
Expr add_pair_dots(const Expr& sums, const Expr& weights, const Expr& signed_bytes);
Expr sum_of_pair(const Expr& sums);

// Gives all these the CPU's instructions. Stops the build unless they are whole vectors.
void lower_word_dots(const Halide::Pipeline& pipeline, const Halide::Target& target);

}  // namespace autokernel::schedules
