#include "generators/sharpened.h"
#include "schedules/ops/sharpen.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

class SharpenLut : public Generator<SharpenLut> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};
  GeneratorParam<int> lanes{"lanes", 4};
  GeneratorParam<int> rows{"rows", 4};
  GeneratorParam<bool> one_table{"one_table", false};  // For all of a pixel's channels.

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
    plan_.emplace(input, step, Patch{lanes, rows}, get_target());
    const std::vector<Var> at = coordinates(4);
    sharpened_ = sharpened(*plan_, step);
    // at[0] % step, without a division.
    const Expr channel = select(step == 3, at[0] % 3, at[0] & (step - 1));
    looked_up_(at) = table(cast<int>(sharpened_(at)),
                           one_table ? 0 : unsafe_promise_clamped(channel, 0, step - 1), at[2]);
    output(at) = looked_up_(at);
  }

  void schedule() {
    if (one_table)
      add_requirement(table.dim(1).stride() == 0, "the channels have their own tables");
    plan_->apply(get_pipeline(), output, sharpened_, looked_up_, table);
  }

 private:
  std::optional<SharpenSchedule> plan_;
  Func sharpened_;
  Func looked_up_{"looked_up"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::SharpenLut, sharpen_lut)
