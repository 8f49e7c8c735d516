#include <cfloat>
#include "generators/stored.h"

#include "generators/rounding.h"
#include "generators/window.h"
#include "schedules/elements.h"
#include "schedules/functions.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// The maximum or the average of each window.
class Pool : public Generator<Pool> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<bool> dense{"dense", false};

  Input<Buffer<>> input{"input"};
  Slide across{"x"}, down{"y"};
  Input<int> takes_maximum{"takes_maximum"};
  // An average counts the taps within these, which may include padding.
  Input<int> left{"left"}, right{"right"}, top{"top"}, bottom{"bottom"};
  Dequantization from_input{"input"};  // These two are for bytes.
  Quantization to_output;
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), 4, input, output); }

  void generate() {
    const StoredFloats floats(types, get_target());

    const Var c("c"), x("x"), y("y"), n("n");
    const Taps taps(input, across, down, x, y);
    const bool has_bytes = !floats.element.type.is_float();
    Expr value = floats.read(input(c, taps.column, taps.row, n));
    if (has_bytes) value = from_input.steps(value);
    total_(c, x, y, n) =
        float_of(select(takes_maximum != 0, has_bytes ? bits_of(-FLT_MAX) : kMinusInfinityBits, 0));
    const Expr so_far = total_(c, x, y, n);
    total_(c, x, y, n) =
        choose(takes_maximum != 0, has_bytes ? max(so_far, value) : maximum(so_far, value),
               ieee::add(so_far, value));
    const Expr count = cast<float>(counted(across, x, left, right)) * counted(down, y, top, bottom);
    const Expr result = branch(takes_maximum != 0, so_far, ieee::div(so_far, max(count, 1)));
    output(c, x, y, n) =
        has_bytes ? to_output(ieee::mul(result, from_input.scale)) : floats.written(result);
  }

  void schedule() {
    const Expr usual = across.dilation == 1 && down.dilation == 1 && takes_maximum == 1;
    if (dense && get_target().has_gpu_feature())
      return schedule_across_in_vectors(get_pipeline(), output, total_, takes_maximum == 0,
                                        {input});
    if (dense)
      return schedule_across_in_registers(get_pipeline(), output, total_, takes_maximum == 0,
                                          {input}, {usual}, get_target());
    any_strides({input});
    schedule_across(get_pipeline(), output, total_, takes_maximum == 0, get_target());
  }

 private:
  static Expr counted(const Slide& slide, const Expr& output, const Expr& begin, const Expr& end) {
    const auto taps_before = [&](const Expr& edge) {
      return clamp((edge - slide.source(output, 0) - 1) / max(slide.dilation, 1) + 1, 0,
                   slide.size);
    };
    return taps_before(end) - taps_before(begin);
  }

  Func total_{"total"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Pool, pool)
