#pragma once

#include "Halide.h"
#include "schedules/elements.h"
#include "schedules/sharpen.h"

namespace autokernel::generators {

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
  const Expr around =
      (cast(wide, left) + cast(wide, right)) + (cast(wide, pixel(0, -1)) + cast(wide, pixel(0, 1)));

  Halide::Func result("sharpened");
  result(at) = type.is_float() ? strict_float(2 * centre - around * 0.25F)
                               : saturating_cast(type, 2 * cast(wide, centre) - around / 4);
  return result;
}

}  // namespace autokernel::generators
