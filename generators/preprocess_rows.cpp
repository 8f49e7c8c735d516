#include "generators/frames.h"
#include "schedules/ops/preprocess.h"

namespace autokernel::generators {

using namespace Halide;

// For a CPU: blends whole rows of the frame, and then picks and blends that row's pixels.
class PreprocessRows : public Generator<PreprocessRows> {
 public:
  GeneratorParam<std::string> types{"types", "u8_f32"};
  GeneratorParam<bool> is_yuv{"is_yuv", false};

  // Y, U and V; or else the first holds rows of bytes.
  Input<Buffer<uint8_t, 2>> first{"first"}, second{"second"}, third{"third"};
  Input<int> step{"step"}, method{"method"};  // `step` is from one blended pixel to the next.
  Resizing rows{"row"}, columns{"column"};
  YuvMatrix from_yuv;
  Finishing finished;
  Output<Buffer<void, 3>> output{"output"};  // (channel, x, y)

  void configure() { output.set_type(Element::named(types, 1).stored()); }

  void generate() {
    const Var c("c"), x("x"), y("y"), tap("tap");
    const auto row = rows.tap(tap, y, output.dim(2).extent(), method);
    const auto column = columns.tap(tap, x, output.dim(1).extent(), method);
    stages_.row_taps(tap, y) = Tuple(row.place, row.weight);
    stages_.column_taps(x, tap) = Tuple(column.place * (is_yuv ? Expr(1) : step), column.weight);

    const RDom down(0, rows.taps, "down");
    const Expr line = stages_.row_taps(down, y)[0], weight = stages_.row_taps(down, y)[1];
    Func sums = stages_.sums, blended = stages_.blended;
    if (is_yuv) {
      const Colour colour = from_yuv({level_of(first, x, line), level_of(second, x / 2, line / 2),
                                      level_of(third, x / 2, line / 2)});
      sums(x, y) = Tuple(0.0F, 0.0F, 0.0F);
      sums(x, y) = Tuple(sums(x, y)[0] + weight * colour[0], sums(x, y)[1] + weight * colour[1],
                         sums(x, y)[2] + weight * colour[2]);
      blended(c, x, y) = mux(c, {sums(x, y)[0], sums(x, y)[1], sums(x, y)[2], sums(x, y)[2]});
    } else {
      // A pixel is read as four values, which at the row's end repeat the last byte.
      sums(x, y) += weight * level_of(first, min(likely(x), first.width() - 1), line);
      blended(x, y) = sums(x, y);
    }

    const auto term = [&](const Expr& number) {
      const Expr place = within(stages_.column_taps(x, number)[0], first.width());
      return stages_.column_taps(x, number)[1] *
             (is_yuv ? blended(c, place, y) : blended(place + c, y));
    };
    Func resized = stages_.resized;
    resized(c, x, y) = term(0) + term(1);
    resized(c, x, y) += term(RDom(2, max(columns.taps - 2, 0), "across"));
    output(c, x, y) = finished({resized(0, x, y), resized(1, x, y), resized(2, x, y)}, c,
                               Element::named(types, 1), get_target());
  }

  void schedule() {
    schedule_frame_rows(get_pipeline(), stages_, {first, second, third}, get_target());
  }

 private:
  FrameRows stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::PreprocessRows, preprocess_rows)
