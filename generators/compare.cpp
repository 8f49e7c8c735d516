#include "generators/pointwise.h"
#include "schedules/functions.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// z is 1 where x is less than, equal to or greater than y, for each of those that is asked for.
class Compare : public Pointwise<Compare> {
 public:
  Input<Buffer<>> x{"x"}, y{"y"};
  Input<int> if_less{"if_less"}, if_equal{"if_equal"}, if_greater{"if_greater"};
  Output<Buffer<uint8_t, kPointwiseRank>> z{"z"};

  void configure() { declare(Element::named(types), kPointwiseRank, x, y); }

  void generate() {
    const Expr a = x(at), b = y(at);
    const bool real = a.type().is_float();
    const auto less = [real](const Expr& u, const Expr& v) {
      return real ? ieee::less(u, v) : u < v;
    };
    z(at) = cast<uint8_t>(select(less(a, b), if_less, less(b, a), if_greater,
                                 real ? ieee::equal(a, b) : a == b, if_equal, 0));
  }

  void schedule() { schedule_points(z, {x, y}); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Compare, compare)
