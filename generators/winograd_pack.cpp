#include "generators/toom_cook.h"
#include "schedules/ops/conv_winograd.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// 3 by 3 weights, transformed. The last block repeats the last filter.
class WinogradPack : public Generator<WinogradPack> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> side{"side", 4};

  Input<Buffer<float, 4>> weights{"weights"};  // (channel, x, y, filter)
  Output<Buffer<float, 6>> blocks{"blocks"};
  Output<Buffer<float, 1>> gains{"gains"};  // Each channel's largest weight, for a side of 4.

  void generate() {
    const ToomCook transform(side);
    const Var lane("lane"), c("c"), panel("panel"), a("a"), b("b"), block("block");
    const Expr filter = block * kBlockFilters + panel * kPanelWidth + lane;
    taps_(lane, c, panel, a, b, block) = weights(c, a, b, min(filter, weights.dim(3).extent() - 1));
    columns_(lane, c, panel, a, b, block) =
        transform.of_taps(b, [&](int v) { return taps_(lane, c, panel, a, v, block); });
    blocks(lane, c, panel, a, b, block) =
        transform.of_taps(a, [&](int u) { return columns_(lane, c, panel, u, b, block); });
    const RDom each(0, 3, 0, 3, 0, side > 2 ? weights.dim(3).extent() : 1);
    gains(c) = Halide::maximum(abs(weights(c, each.x, each.y, each.z)));
  }

  void schedule() {
    any_strides({weights});
    schedule_winograd_packing(get_pipeline(), taps_, columns_, blocks, gains, side);
  }

 private:
  Func taps_{"taps"}, columns_{"columns"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::WinogradPack, winograd_pack)
