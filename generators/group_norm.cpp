#include "generators/activation.h"
#include "schedules/default.h"
#include "schedules/functions.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = activation((input - mean) / sqrt(variance + epsilon) scale + bias), over dimensions 0
// to 2.
class GroupNorm : public Generator<GroupNorm>, public Activation {
 public:
  Input<Buffer<void, 5>> input{"input"}, scale{"scale"}, bias{"bias"};
  Input<float> epsilon{"epsilon"};
  Output<Buffer<void, 5>> output{"output"};

  void generate() {
    const Var x("x"), y("y"), z("z"), group("group"), image("image");
    const RDom r(0, input.width(), 0, input.height(), 0, input.channels(), "r");
    const Expr count = cast<float>(input.width() * input.height() * input.channels());
    Func sum("sum"), squares("squares");
    sum(group, image) += input(r.x, r.y, r.z, group, image);
    const auto centred = [&](const Expr& i, const Expr& j, const Expr& k) {
      return ieee::sub(input(i, j, k, group, image), ieee::div(sum(group, image), count));
    };
    squares(group, image) += centred(r.x, r.y, r.z) * centred(r.x, r.y, r.z);
    const Expr gain =
        ieee::div(1.0F, square_root(ieee::div(squares(group, image), count) + epsilon));
    const std::vector<Var> at{x, y, z, group, image};
    output(at) = activate(centred(x, y, z) * gain * scale(at) + bias(at), slope);
  }

  void schedule() { schedule_in_place(get_pipeline(), {input, scale, bias, output}, get_target()); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GroupNorm, group_norm)
