#include "Halide.h"
#include "schedules/elements.h"
#include "schedules/elementwise.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// z = x + y. Broadcasting is a stride of 0.
class Add : public Generator<Add> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> rank{"rank", 3, 2, 8};
  GeneratorParam<bool> wide{"wide", true};

  Input<Buffer<>> x{"x"};
  Input<Buffer<>> y{"y"};
  Output<Buffer<>> z{"z"};

  void configure() { declare(Element::named(types), rank, x, y, z); }

  void generate() {
    const Element element = Element::named(types);
    const std::vector<Var> at = coordinates(rank);
    const Expr a = element.widened(x(at), get_target());
    const Expr b = element.widened(y(at), get_target());
    // Signed overflow is undefined in Halide, and unsigned overflow wraps.
    const Type bits = UInt(a.type().bits());
    const Expr sum =
        a.type().is_float() ? strict_float(a + b) : cast(a.type(), cast(bits, a) + cast(bits, b));
    z(at) = element.narrowed(sum, get_target());
  }

  void schedule() {
    schedule_elementwise(get_pipeline(), {z, {x, y}, {}, wide, true}, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Add, add)
