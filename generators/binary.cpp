#include "generators/formulas.h"
#include "generators/pointwise.h"
#include "schedules/contract.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// z = function(x, y). Broadcasting is a stride of 0.
class Binary : public Pointwise<Binary> {
 public:
  Input<Buffer<float, kPointwiseRank>> x{"x"}, y{"y"};
  Input<int> function{"function"};
  Output<Buffer<float, kPointwiseRank>> z{"z"};

  void generate() { z(at) = one_of(function, contract::kBinary, formulas_of(x(at), y(at), y(at))); }

  void schedule() { schedule_points(z, {x, y}); }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Binary, binary)
