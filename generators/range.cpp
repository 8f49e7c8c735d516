#include "schedules/contract.h"
#include "schedules/elements.h"
#include "schedules/ops/quantized.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// The least and the greatest of each row's elements and 0. NaN does not count.
class Range : public Generator<Range> {
 public:
  GeneratorParam<std::string> types{"types", "f32_u8"};

  Input<Buffer<float, contract::kPointwiseRank>> input{"input"};
  Output<Buffer<float, contract::kPointwiseRank>> ends{"ends"};  // (least or greatest, row...)

  void generate() {
    const Var lane("lane"), end("end"), y("y"), z("z"), w("w");
    const bool on_gpu = get_target().has_gpu_feature();
    const int lanes = on_gpu ? 64 : 4 * natural_vector_size<float>();
    const Expr length = input.width();
    const Expr is_wide = on_gpu ? length >= lanes : length >= lanes && input.dim(0).stride() == 1;
    // The last vector overlaps the one before.
    const RDom vectors(0, select(is_wide, (length + lanes - 1) / lanes, 0), "vectors");
    const RDom shares(0, lanes, "shares"), singles(0, select(is_wide, 0, length), "singles");
    const auto widened = [](const Tuple& range, const Expr& x) {
      return Tuple(strict_float(select(x < range[0], x, range[0])),
                   strict_float(select(range[1] < x, x, range[1])));
    };
    share_(lane, y, z, w) = {0.0F, 0.0F};
    share_(lane, y, z, w) =
        widened(share_(lane, y, z, w),
                input(within(min(vectors * lanes, length - lanes) + lane, length), y, z, w));
    range_(y, z, w) = {0.0F, 0.0F};
    range_(y, z, w) = {min(range_(y, z, w)[0], share_(shares, y, z, w)[0]),
                       max(range_(y, z, w)[1], share_(shares, y, z, w)[1])};
    range_(y, z, w) = widened(range_(y, z, w), input(singles, y, z, w));
    ends(end, y, z, w) = select(end == 0, range_(y, z, w)[0], range_(y, z, w)[1]);
  }

  void schedule() {
    if (get_target().has_gpu_feature()) return schedule_ranges_on_gpu(input, share_, range_, ends);
    schedule_ranges(get_pipeline(), input, share_, range_, ends);
  }

 private:
  Func share_{"share"}, range_{"range"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Range, range)
