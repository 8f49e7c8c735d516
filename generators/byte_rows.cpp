#include "schedules/default.h"
#include "schedules/elements.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A factor of bytes as a GPU's tiles read it, with zeros past each row's end, and each row's sum.
class ByteRows : public Generator<ByteRows> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};

  Input<Buffer<uint8_t, 3>> input{"input"};  // (k, row, batch)
  Input<int> depth{"depth"}, flip{"flip"};
  Input<int> sign_bit{"sign_bit"};  // 128 if the results are to be i8, or else 0.
  Output<Buffer<uint8_t, 3>> rows{"rows"};
  Output<Buffer<int32_t, 2>> sums{"sums"};

  void generate() {
    const Var k("k"), row("row"), batch("batch");
    const auto changed = [&](const Expr& place) {
      return input(clamp(place, 0, input.width() - 1), row, batch) ^ cast<uint8_t>(flip);
    };
    rows(k, row, batch) = branch(k < depth, changed(k), cast<uint8_t>(0));
    const RDom all(0, depth, "all");
    sums(row, batch) = sum((cast<int>(changed(all)) ^ sign_bit) - sign_bit);
  }

  void schedule() {
    any_strides({input, rows, sums});
    schedule_by_default(get_pipeline(), get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::ByteRows, byte_rows)
