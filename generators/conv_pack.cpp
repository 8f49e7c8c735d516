#include "schedules/ops/conv.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A convolution's weights in panels, which are as wide as the output.
class ConvPack : public Generator<ConvPack> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<void, 5>> weights{"weights"};
  Output<Buffer<void, 4>> panels{"panels"};

  void configure() {
    weights.set_type(Element::named(types, 1).stored());
    panels.set_type(Element::named(types, 1).stored());
  }

  void generate() {
    const std::vector<Var> at = coordinates(4);
    panels(at) = filters_in_panels(weights, panels.width())(at);
  }

  void schedule() {
    any_strides({weights, panels});
    fill_filter_panels(get_pipeline(), panels);
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::ConvPack, conv_pack)
