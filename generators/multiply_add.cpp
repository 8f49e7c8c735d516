#include "generators/floats_or_halves.h"
#include "generators/formulas.h"
#include "generators/pointwise.h"
#include "schedules/ops/interpreter.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = function(x scale + addend), the commonest of elementwise programs. The scale and the
// addend each have x's type, or f32.
class MultiplyAdd : public Pointwise<MultiplyAdd> {
 public:
  Input<Buffer<uint16_t, 4>> x{"x"};
  FloatsOrHalves<4> scale{"scale"}, addend{"addend"};
  Input<int> function{"function"};
  Input<float> p{"p"}, q{"q"};
  Output<Buffer<uint16_t, 4>> output{"output"};

  void generate() {
    const auto read = [&](const FloatsOrHalves<4>& input) {
      return branch(input.is_narrow != 0, floats().read(input.halves(at)), input.floats(at));
    };
    sum_(at) = ieee::add(ieee::mul(floats().read(x(at)), read(scale)), read(addend));
    output(at) = floats().written(
        one_of(function, contract::kAfterMultiplyAdd, formulas_for(floats(), sum_(at), p, q)));
  }

  void schedule() {
    Buffers inputs{x};
    for (const Buffers& each : {scale.buffers(), addend.buffers()})
      inputs.insert(inputs.end(), each.begin(), each.end());
    schedule_in_vectors(get_pipeline(), inputs, sum_, output);
  }

 private:
  Func sum_{"sum"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::MultiplyAdd, multiply_add)
