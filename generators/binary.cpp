#include "generators/formulas.h"
#include "generators/pointwise.h"
#include "schedules/contract.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// z = function(x, y). Broadcasting is a stride of 0.
class Binary : public Pointwise<Binary> {
 public:
  Input<Buffer<>> x{"x"}, y{"y"};
  Input<int> function{"function"};
  Output<Buffer<>> z{"z"};

  void configure() { declare(Element::named(types), kPointwiseRank, x, y, z); }

  void generate() {
    const Expr a = floats().read(x(at)), b = floats().read(y(at));
    z(at) = floats().written(one_of(function, contract::kBinary, formulas_of(a, b, b)));
  }

  void schedule() { schedule_points(z, {x, y}); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Binary, binary)
