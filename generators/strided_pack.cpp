#include "generators/pointwise.h"
#include "schedules/ieee.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A GPU's packed weights: the same elements with other strides. Tensor cores cut TF32's spare bits
// off, which over many layers would shrink the results, so they can be rounded here.
class StridedPack : public Generator<StridedPack> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<std::string> op{"op", ""};  // Keeps two ops' kernels' names apart.

  Input<Buffer<>> weights{"weights"};
  Input<int> rounds{"rounds"};
  Output<Buffer<>> packed{"packed"};

  void configure() { declare(Element::named(types), kPointwiseRank, weights, packed); }

  void generate() {
    std::vector<Var> at = coordinates(kPointwiseRank);
    at[0] = Var("element_of_" + op.value() + types.value());
    if (!weights.type().is_float()) {
      packed(at) = weights(at);
      return;
    }
    Func rounded("rounded_for_" + op.value());
    const Expr bits = reinterpret<uint32_t>(weights(at));
    const Expr could_overflow = magnitude_bits(bits) >= 0x7f7ff000;
    rounded(at) = select(rounds == 0 || could_overflow, bits, (bits + 0x1000) >> 13 << 13);
    packed(at) = float_of(rounded(at));
  }

  void schedule() {
    schedule_elementwise(get_pipeline(), {packed, {weights}, {}, false}, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::StridedPack, strided_pack)
