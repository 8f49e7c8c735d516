// A running f32 sum drifts as it grows: past 2^24, adding 1 changes nothing.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

struct LongSums {
  // The Func whose elements the loops add to. They may be in registers by now.
  std::string accumulator;
  // The outermost and the innermost of the reduction's loops, which may be one.
  std::string outer;
  std::string inner;
  // Iterations of the innermost loop from one carry to the next.
  int period = 128;
  // Where it is false, the sums stay plain. It is made of the generator's scalars and extents.
  Expr when = ir::const_true();
  // Whether those plain sums keep loops of their own, with no counter.
  bool versioned = false;
  // The vector that a carry uses, where the loops add to more than a few fixed elements.
  int lanes = 1;
};

// For update number `update` of `func`, whose loops are not split: sums of more than `period` terms
// are carried, in a version of their own.
LongSums long_sums_of(const Halide::Func& func, int update = 0, int period = 128);

// After each period, moves the running sums into totals of their own, and leaves in the sums what
// the totals could not hold. This is Kahan's summation of blocks: the error is that of one period,
// however many there are. Infinity and NaN stay what they would be.
void carry_long_sums(const Halide::Pipeline& pipeline, const LongSums& sums);

}  // namespace autokernel::schedules
