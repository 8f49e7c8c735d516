#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Describes an index that an axis of `extent` lacks, if there is one, and else writes nothing.
class CheckIndices : public Generator<CheckIndices> {
 public:
  // They only keep the kernels' names apart.
  GeneratorParam<std::string> types{"types", "i32"}, op{"op", ""};

  Input<Buffer<int32_t, 3>> low_words{"low_words"}, high_words{"high_words"};
  Input<int> has_high_words{"has_high_words"}, extent{"extent"};
  Output<Buffer<int32_t, 1>> fault{"fault"};  // As AK_VIEW_INDEX_FAULT has it.

  void generate() {
    // Halide would test the last block's guard together with the index, and so load past the end.
    const Expr count = low_words.width();
    points_ = RDom(0, (count + 255) / 256 * 256, 0, low_words.dim(1).extent(), 0,
                   low_words.dim(2).extent(), "point_" + types.value() + op.value());
    const std::vector<Expr> at{clamp(points_.x, 0, count - 1), points_.y, points_.z};
    const Expr low = low_words(at);
    const Expr high = select(has_high_words != 0, high_words(at), low >> 31);
    points_.where(high != low >> 31 || low < -extent || low >= extent);
    const Var word("word");
    fault(word) = undef<int32_t>();
    fault(word) = mux(word, {Expr(1), Expr(extent), low, high});
    fault.bound(word, 0, 4);
  }

  void schedule() {
    any_strides({low_words, high_words, fault});
    schedule_search(fault, points_, get_target());
  }

 private:
  RDom points_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::CheckIndices, check_indices)
