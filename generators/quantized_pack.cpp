#include "generators/words.h"
#include "schedules/ops/quantized.h"

namespace autokernel::generators {

using namespace Halide;

// Weights as i8 in panels of words, and each column's sum.
class QuantizedPack : public Generator<QuantizedPack> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};

  Input<Buffer<uint8_t, 5>> weights{"weights"};
  Input<int> run{"run"}, depth{"depth"}, flip{"flip"};
  Output<Buffer<int8_t, 5>> panels{"panels"};
  Output<Buffer<int32_t, 3>> sums{"sums"};  // (column in its panel, panel, group)

  void generate() {
    const Var lane("lane"), panel("panel"), group("group");
    places_ = define_word_panels(
        panels, weights, run, depth, contract::kWordBytes,
        [&](const Expr& byte) { return reinterpret<int8_t>(byte ^ cast<uint8_t>(flip ^ 128)); });
    const RDom all(0, contract::kWordBytes, 0, panels.dim(2).extent(), "all");
    sums(lane, panel, group) += cast<int>(panels(all.x, lane, all.y, panel, group));
  }

  void schedule() {
    any_strides({weights});
    schedule_word_packing(get_pipeline(), places_, panels, contract::kWordBytes);
    schedule_column_sums(sums);
  }

 private:
  Func places_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::QuantizedPack, quantized_pack)
