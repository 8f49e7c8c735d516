#include "generators/sharpened.h"
#include "schedules/sharpen.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

class SharpenLut : public Generator<SharpenLut> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};
  GeneratorParam<bool> wide{"wide", true};

  // (element, row, plane, batch); a pixel's neighbours are `step` elements away.
  Input<Buffer<>> input{"input"};
  // (entry, channel within a pixel, plane); one table for all has strides of 0.
  Input<Buffer<>> table{"table"};
  Input<int> step{"step", 1, 1, 4};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types), 4, input, output);
    declare(Element::named(types), 3, table);
  }

  void generate() {
    plan_.emplace(input, step, wide, get_target());
    const std::vector<Var> at = coordinates(4);
    sharpened_ = sharpened(plan_->padded(), input.width(), step);
    // at[0] % step, without a division.
    const Expr channel = select(step == 3, at[0] % 3, at[0] & (step - 1));
    output(at) =
        table(cast<int>(sharpened_(at)), unsafe_promise_clamped(channel, 0, step - 1), at[2]);
  }

  void schedule() { plan_->apply(get_pipeline(), output, sharpened_, table); }

 private:
  std::optional<SharpenSchedule> plan_;
  Func sharpened_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::SharpenLut, sharpen_lut)
