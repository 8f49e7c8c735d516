#include "generators/rounding.h"
#include "schedules/ops/gguf.h"
#include "schedules/passes/word_dots.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// gguf_matmul's input in int8, with a step for each run. Later rows repeat the last.
class GgufQuantize : public Generator<GgufQuantize> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> length{"length", 32};

  Input<Buffer<float, 3>> input{"input"};  // (element, row, run)
  Input<int> bits{"bits"};                 // Of the weights.
  Output<Buffer<uint32_t, 3>> records{"records"};

  void generate() {
    const Var k("k"), row("row"), run("run");
    const RDom all(0, length, "all"), quads(0, length / 4, "quads");
    auto& [elements, largest, bytes, words, pairs] = stages_;
    elements(k, row, run) = input(k, min(row, input.height() - 1), run);
    // As bits, NaN is the largest, and so reaches the result.
    largest(row, run) = bits_of(0x1p-100F);
    largest(row, run) = max(largest(row, run), magnitude_bits(elements(all, row, run)));
    const Expr top = float_of(largest(row, run));
    bytes(k, row, run) = cast<uint8_t>(bits_of(
        ieee::add(ieee::mul(elements(k, row, run), ieee::div(127.0F, top)), kIntegerRounder)));
    const auto byte = [&](int which) { return stages_.bytes(4 * k + which, row, run); };
    words(k, row, run) = concat_bits({byte(0), byte(1), byte(2), byte(3)});

    // The totals of each word's first two bytes, and of its others, with 128 added to each byte.
    const Expr raised = words(quads, row, run) ^ Expr(0x80808080U);
    pairs(row, run) += (raised & 0x00ff00ff) + (raised >> 8 & 0x00ff00ff);
    const Expr low = cast<int>(pairs(row, run) & 0xffff) - 64 * length,
               high = cast<int>(pairs(row, run) >> 16) - 64 * length;
    std::vector<Expr> fields(contract::kRunFields);
    fields[contract::kRunStart] = start(low, high);
    fields[contract::kRunStep] = bits_of(ieee::mul(top, 1.0F / 127));
    fields[contract::kRunTotal] = bits_of(cast<float>(low + high));

    const int count = length / 4;
    records(k, row, run) = select(k < count, words(min(k, count - 1), row, run),
                                  cast<uint32_t>(mux(k - count, fields)));
  }

  void schedule() { schedule_gguf_quantizing(stages_, input, records, length); }

 private:
  // What takes the weights' middle out of a dot product.
  Expr start(const Expr& low, const Expr& high) const {
    const Expr middle = 1 << (cast<uint32_t>(bits) - 1);
    if (!sums_in_pairs(get_target()))
      return (select(bits == 8, dot_offset(8, get_target()), 0) - middle) * (low + high);
    const Expr of_plane = -select(bits == 8, 8, middle);
    return cast<int>(cast<uint32_t>(of_plane * high) << 16) | (of_plane * low & 0xffff);
  }

  GgufInputStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GgufQuantize, gguf_quantize)
