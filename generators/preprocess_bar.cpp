#include "generators/frames.h"
#include "schedules/ops/preprocess.h"

namespace autokernel::generators {

using namespace Halide;

// For a CPU: a letterbox's bar.
class PreprocessBar : public Generator<PreprocessBar> {
 public:
  GeneratorParam<std::string> types{"types", "u8_f32"};

  Finishing finished;
  Output<Buffer<void, 3>> output{"output"};  // (channel, x, y)

  void configure() { output.set_type(Element::named(types, 1).stored()); }

  void generate() {
    const Var c("c"), x("x"), y("y");
    output(c, x, y) = finished({0.0F, 0.0F, 0.0F}, c, Element::named(types, 1), get_target());
  }

  void schedule() { schedule_frame_output(output, false, get_target()); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::PreprocessBar, preprocess_bar)
