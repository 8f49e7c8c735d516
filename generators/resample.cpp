#include "generators/rounding.h"
#include "generators/stored.h"
#include "schedules/elements.h"
#include "schedules/functions.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Each output pixel is a weighted sum of input pixels, which a table for each axis lists.
class Resample : public Generator<Resample> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> input{"input"};          // (channel, x, y, image)
  Input<Buffer<int32_t, 2>> rows{"rows"};  // (tap, y)
  Input<Buffer<float, 2>> row_weights{"row_weights"};
  Input<Buffer<int32_t, 2>> columns{"columns"};
  Input<Buffer<float, 2>> column_weights{"column_weights"};
  Input<int> flip{"flip"};  // For bytes.
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), 4, input, output); }

  void generate() {
    const Var c("c"), x("x"), y("y"), n("n");
    const RDom tap(0, columns.width(), 0, rows.width(), "tap");
    const Expr weight = column_weights(tap.x, x) * row_weights(tap.y, y);
    Expr value = input(c, index_within(columns(tap.x, x), input.dim(1).extent()),
                       index_within(rows(tap.y, y), input.dim(2).extent()), n);
    const bool has_bytes = input.type().bits() == 8;
    const StoredFloats floats(types, get_target());
    value = has_bytes ? cast<float>(flipped(value, flip) - flip) : floats.read(value);
    // Adding to -0 changes nothing, so that one tap of weight 1 copies exactly.
    const Expr nothing = float_of(Expr(0x80000000U));
    total_(c, x, y, n) = nothing;
    // Tables are filled up with taps of weight 0, whose pixels may be NaN.
    const Expr term = ieee::mul(weight, choose(magnitude_bits(weight) == 0, 0.0F, value));
    total_(c, x, y, n) = ieee::add(total_(c, x, y, n), term);
    const Expr total = total_(c, x, y, n), least = cast<float>(-flip);
    output(c, x, y, n) =
        has_bytes ? quantized(total, least, least + 255, 0) : floats.written(total);
  }

  void schedule() {
    any_strides({input, rows, row_weights, columns, column_weights});
    schedule_across(get_pipeline(), output, total_, summing().adds, get_target(),
                    input.dim(0).stride() == 1);
  }

 private:
  Func total_{"total"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Resample, resample)
