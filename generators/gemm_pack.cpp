#include "schedules/ops/gemm.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// B in panels, as gemm's packed variants read it. The last panel repeats the last column.
class GemmPack : public Generator<GemmPack> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> b{"b"};             // (column, k)
  Output<Buffer<>> panels{"panels"};  // (column, k, panel)

  void configure() {
    declare(Element::named(types), 2, b);
    declare(Element::named(types), 3, panels);
  }

  void generate() {
    const Var x("x"), k("k");
    Func padded("padded");
    padded(x, k) = b(min(likely(x), b.width() - 1), k);
    const std::vector<Var> at = coordinates(3);
    panels(at) = in_panels(padded, kPanelWidth, "b_panels")(at);
  }

  void schedule() { schedule_packing(get_pipeline(), panels, b, get_target()); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GemmPack, gemm_pack)
