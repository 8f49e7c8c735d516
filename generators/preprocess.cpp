#include "generators/frames.h"
#include "schedules/default.h"

namespace autokernel::generators {

using namespace Halide;

// Each output pixel on its own, from three planes with any strides.
class Preprocess : public Generator<Preprocess> {
 public:
  GeneratorParam<std::string> types{"types", "u8_f32"};

  Input<Buffer<uint8_t, 2>> first{"first"}, second{"second"}, third{"third"};
  Input<int> is_yuv{"is_yuv", 0, 0, 1}, method{"method"};
  Resizing rows{"row"}, columns{"column"};
  YuvMatrix from_yuv;
  Finishing finished;
  Output<Buffer<void, 3>> output{"output"};  // (channel, x, y)

  void configure() { output.set_type(Element::named(types, 1).stored()); }

  void generate() {
    const Var c("c"), x("x"), y("y"), line("line");
    const RDom across(0, columns.taps, "across"), down(0, rows.taps, "down");
    const auto column = columns.tap(across, x, output.dim(1).extent(), method);
    const auto row = [&](const Expr& tap) {
      return rows.tap(tap, y, output.dim(2).extent(), method);
    };
    const auto read = [&](const ImageParam& plane, const Expr& shift) {
      return level_of(plane, within(column.place >> shift, plane.width()),
                      row(line).place >> shift);
    };
    const Colour stored{read(first, 0), read(second, is_yuv), read(third, is_yuv)};
    const Colour converted = from_yuv(stored);

    Func lines("lines"), resized("resized");
    lines(line, x, y) = Tuple(0.0F, 0.0F, 0.0F);
    resized(x, y) = Tuple(0.0F, 0.0F, 0.0F);
    std::vector<Expr> along(3), total(3);
    for (int i = 0; i < 3; ++i)
      along[i] =
          lines(line, x, y)[i] + column.weight * select(is_yuv != 0, converted[i], stored[i]);
    lines(line, x, y) = Tuple(along);
    for (int i = 0; i < 3; ++i)
      total[i] = resized(x, y)[i] + row(down).weight * lines(down, x, y)[i];
    resized(x, y) = Tuple(total);
    output(c, x, y) = finished({resized(x, y)[0], resized(x, y)[1], resized(x, y)[2]}, c,
                               Element::named(types, 1), get_target());
  }

  void schedule() {
    any_strides({first, second, third, output});
    output.dim(0).set_extent(3);
    DefaultTuning tuning;
    tuning.expects_dense = false;
    schedule_by_default(get_pipeline(), get_target(), tuning);
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Preprocess, preprocess)
