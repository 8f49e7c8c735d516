#include "schedules/sharpen.h"

#include "generators/sharpened.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

class Sharpen : public Generator<Sharpen> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};
  GeneratorParam<bool> wide{"wide", true};

  // (element, row, plane, batch); a pixel's neighbours are `step` elements away.
  Input<Buffer<>> input{"input"};
  Input<int> step{"step", 1, 1, 4};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), 4, input, output); }

  void generate() {
    plan_.emplace(input, step, wide, get_target());
    const std::vector<Var> at = coordinates(4);
    output(at) = sharpened(plan_->padded(), input.width(), step)(at);
  }

  void schedule() { plan_->apply(get_pipeline(), output); }

 private:
  std::optional<SharpenSchedule> plan_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Sharpen, sharpen)
