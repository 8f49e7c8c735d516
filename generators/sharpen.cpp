#include "schedules/ops/sharpen.h"

#include "generators/sharpened.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

class Sharpen : public Generator<Sharpen> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};
  GeneratorParam<int> lanes{"lanes", 4};
  GeneratorParam<int> rows{"rows", 4};

  // (element, row, plane, batch); a pixel's neighbours are `step` elements away.
  Input<Buffer<>> input{"input"};
  Input<int> step{"step", 1, 1, 4};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), 4, input, output); }

  void generate() {
    plan_.emplace(input, step, Patch{lanes, rows}, get_target());
    const std::vector<Var> at = coordinates(4);
    sharpened_ = sharpened(*plan_, step);
    output(at) = sharpened_(at);
  }

  void schedule() { plan_->apply(get_pipeline(), output, sharpened_); }

 private:
  std::optional<SharpenSchedule> plan_;
  Func sharpened_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Sharpen, sharpen)
