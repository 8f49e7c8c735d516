#include "generators/gguf_words.h"
#include "schedules/ops/gguf.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// GGUF's blocks in panels, whose last repeats the last column.
class GgufPack : public Generator<GgufPack> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<uint8_t, 3>> word_bytes{"word_bytes"}, half_bytes{"half_bytes"};
  WordForm form;
  Output<Buffer<uint32_t, 4>> words{"words"};
  Output<Buffer<uint16_t, 4>> halves{"halves"};

  void generate() {
    const Var lane("lane"), which("which"), block("block"), panel("panel");
    const auto joined = [&](const ImageParam& bytes, int count) {
      const Expr column = min(panel * kPanelWidth + lane, bytes.channels() - 1);
      Expr value = cast<uint32_t>(0);
      for (int i = 0; i < count; ++i)
        value = value | cast<uint32_t>(bytes(count * which + i, block, column)) << 8 * i;
      return value;
    };
    stored_(lane, which, block, panel) = joined(word_bytes, 4);
    words(lane, which, block, panel) = form.packed(stored_(lane, which, block, panel), which);
    halves(lane, which, block, panel) = cast<uint16_t>(joined(half_bytes, 2));
  }

  void schedule() {
    any_strides({word_bytes, half_bytes});
    if (get_target().has_gpu_feature())
      return schedule_gguf_packing_on_gpu(get_pipeline(), words, halves, get_target());
    schedule_gguf_packing(get_pipeline(), stored_, words, halves, word_bytes.dim(0).stride() == 1);
  }

 private:
  Func stored_{"stored"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GgufPack, gguf_pack)
