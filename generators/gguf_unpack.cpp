#include "generators/gguf_words.h"
#include "schedules/ops/blocks.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Undoes gguf_pack.cpp.
class GgufUnpack : public Generator<GgufUnpack> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};

  Input<Buffer<uint32_t, 4>> words{"words"};
  Input<Buffer<uint16_t, 4>> halves{"halves"};
  WordForm form;
  Input<int> first_word_byte{"first_word_byte"}, first_half_byte{"first_half_byte"};
  Output<Buffer<uint8_t, 3>> output{"output"};

  void generate() {
    const Var byte("byte"), block("block"), column("column");
    const auto field = [&](const ImageParam& packed, const Expr& which) {
      return packed(column % kPanelWidth, clamp(which, 0, packed.dim(1).extent() - 1), block,
                    column / kPanelWidth);
    };
    const Expr in_words = byte - first_word_byte, in_halves = byte - first_half_byte;
    output(byte, block, column) = cast<uint8_t>(select(
        in_halves >= 0 && in_halves < 2 * halves.dim(1).extent(),
        cast<uint32_t>(field(halves, in_halves / 2)) >> cast<uint32_t>(in_halves % 2 * 8),
        form.stored(field(words, in_words / 4), in_words / 4) >> cast<uint32_t>(in_words % 4 * 8)));
  }

  void schedule() {
    any_strides({words, halves});
    schedule_points_plainly(get_pipeline(), output, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GgufUnpack, gguf_unpack)
