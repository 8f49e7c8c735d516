#include "generators/formulas.h"
#include "schedules/contract.h"
#include "schedules/default.h"
#include "schedules/elements.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// For each point of a grid and each axis, the pixels that are read and their weights.
class GridTaps : public Generator<GridTaps> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<float, 4>> grid{"grid"};  // (x, y, image, axis)
  Input<int> width{"width"}, height{"height"}, depth{"depth"};
  Input<int> padding{"padding"}, aligns_corners{"aligns_corners"};
  Output<Buffer<int32_t, 5>> taps{"taps"};  // (x, y, image, tap, 2 axis + is_weight)

  void generate() {
    const Var x("x"), y("y"), n("n"), tap("tap"), field("field");
    const Expr axis = field / 2, count = taps.dim(3).extent();
    const Expr extent = mux(axis, {Expr(width), height, depth}), size = cast<float>(extent);
    const Expr stretched = ieee::mul(ieee::add(grid(x, y, n, axis), 1.0F),
                                     select(aligns_corners != 0, size - 1, size));
    const Expr centre = finite(
        ieee::mul(ieee::sub(stretched, select(aligns_corners != 0, 0.0F, 1.0F)), 0.5F), 0x1p30F);
    const Expr base = choose(count == 1, rounded_to_even(centre), rounded_down(centre));
    const Expr step = tap - count / 4, place = cast<int>(base) + step;
    const Expr distance = abs(ieee::sub(centre, base) - cast<float>(step));
    const Expr cubic = select(distance < 1, polynomial(distance, {1, 0, -2.25F, 1.25F}),
                              polynomial(distance, {3, -6, 3.75F, -0.75F}));
    const Expr weight = select(count == 1, 1.0F, count == 2, 1 - distance, cubic);

    const Expr period = max(2 * (extent - aligns_corners), 1), phase = place % period;
    const Expr source = branch(padding == contract::kReflection,
                               min(phase, period - 1 + aligns_corners - phase), place);
    const Expr counts = padding != contract::kZeros || (place >= 0 && place < extent);
    taps(x, y, n, tap, field) = select(field % 2 == 0, source, counts, bits_of(weight), 0);
  }

  void schedule() {
    any_strides({grid, taps});
    taps.dim(0).set_stride(1);
    schedule_by_default(get_pipeline(), get_target());
  }
};

// Each point is a weighted sum of the pixels that its taps name.
class GridSample : public Generator<GridSample> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<float, 5>> input{"input"};  // (channel, x, y, z, image)
  Input<Buffer<int32_t, 5>> taps{"taps"};
  Output<Buffer<float, 4>> output{"output"};  // (channel, x, y, image)

  void generate() {
    const Var c("c"), x("x"), y("y"), n("n");
    const Expr count = taps.dim(3).extent(), last = taps.dim(4).extent() - 1;
    const Expr has_depth = last > 3;
    const RDom tap(0, count, 0, count, 0, select(has_depth, count, 1), "tap");
    const auto field = [&](int axis, int which) {
      return taps(x, y, n, clamp(tap[axis], 0, count - 1), clamp(2 * axis + which, 0, last));
    };
    const auto source = [&](int axis) {
      return clamp(field(axis, 0), 0, input.dim(axis + 1).extent() - 1);
    };
    const Expr weight = float_of(field(0, 1)) * float_of(field(1, 1)) *
                        select(has_depth, float_of(field(2, 1)), 1.0F);
    const Expr value = input(c, source(0), source(1), source(2), n);
    // A tap of weight 0 may name a pixel that is NaN.
    total_(c, x, y, n) = 0.0F;
    total_(c, x, y, n) = ieee::add(
        total_(c, x, y, n), ieee::mul(weight, choose(magnitude_bits(weight) == 0, 0.0F, value)));
    output(c, x, y, n) = total_(c, x, y, n);
  }

  void schedule() {
    any_strides({input, taps});
    schedule_across(get_pipeline(), output, total_, {}, get_target(), input.dim(0).stride() == 1);
  }

 private:
  Func total_{"total"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GridSample, grid_sample)
HALIDE_REGISTER_GENERATOR(autokernel::generators::GridTaps, grid_taps)
