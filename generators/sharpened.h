#pragma once

#include "Halide.h"
#include "schedules/elements.h"
#include "schedules/ops/sharpen.h"

namespace autokernel::generators {

// (a + b + c + d) / 4 with no wider type. Averages round up, so it is one less if any of them did.
inline Halide::Expr floored_mean(const Halide::Expr& a, const Halide::Expr& b,
                                 const Halide::Expr& c, const Halide::Expr& d) {
  const Halide::Expr first = rounding_halving_add(a, b), second = rounding_halving_add(c, d);
  return rounding_halving_add(first, second) - (((a ^ b) | (c ^ d) | (first ^ second)) & 1);
}

// 2 centre - (left + right + up + down) / 4, with edges replicated. Integers floor the division and
// saturate.
inline Halide::Func sharpened(const schedules::SharpenSchedule& plan, const Halide::Expr& step) {
  using Halide::Expr;
  const std::vector<Halide::Var> at = schedules::coordinates(4);
  const Halide::Func image = plan.padded();
  const Halide::Type type = image.type();
  const Halide::Type wide = plan.sum_type();
  const auto pixel = [&](const Expr& dx, int dy) {
    return image(at[0] + dx, at[1] + dy, at[2], at[3]);
  };
  const Expr centre = pixel(0, 0);
  const Expr left = select(plan.has_left(at[0]), likely(pixel(-step, 0)), centre);
  const Expr right = select(plan.has_right(at[0]), likely(pixel(step, 0)), centre);
  const Expr up = pixel(0, -1), down = pixel(0, 1);
  const Expr around = (cast(wide, left) + cast(wide, right)) + (cast(wide, up) + cast(wide, down));

  Halide::Func result("sharpened");
  if (type.is_float()) {
    result(at) = strict_float(2 * centre - around * 0.25F);
  } else if (wide != type) {
    result(at) = saturating_cast(type, 2 * cast(wide, centre) - around / 4);
  } else {
    const Expr mean = floored_mean(left, right, up, down);
    result(at) = saturating_sub(saturating_add(centre, saturating_sub(centre, mean)),
                                saturating_sub(mean, centre));
  }
  return result;
}

}  // namespace autokernel::generators
