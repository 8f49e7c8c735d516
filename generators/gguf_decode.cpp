#include "generators/gguf.h"
#include "schedules/ops/gguf.h"

namespace autokernel::generators {

using namespace Halide;

// Packed weights as numbers.
class GgufDecode : public Generator<GgufDecode> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};

  GgufPanels panels;
  Input<int> block_bytes{"block_bytes"};  // They tell the encoding.
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var k("k"), column("column");
    Expr value = 0.0F;
    for (const contract::Encoding& form : contract::kEncodings) {
      const GgufBlock block = panels.block(form, k / form.weights, column, get_target(), false);
      value = branch(block_bytes == form.bytes,
                     block.weight(k % form.run, k % form.weights / form.run), value);
    }
    output(k, column) = value;
  }

  void schedule() {
    any_strides({panels.words, panels.halves, output});
    schedule_gguf_decoding(get_pipeline(), output, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GgufDecode, gguf_decode)
