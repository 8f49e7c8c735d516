#include "generators/pointwise.h"
#include "generators/rounding.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/tiling.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// The sum or the product of quantised bytes.
class QuantizedBinary : public Pointwise<QuantizedBinary> {
 public:
  Input<Buffer<uint8_t, kPointwiseRank>> a{"a"}, b{"b"};
  Dequantization from_a{"a"}, from_b{"b"};
  Quantization to_output;
  Input<int> multiplies{"multiplies"};
  Output<Buffer<uint8_t, kPointwiseRank>> output{"output"};

  void generate() {
    const Expr x = from_a(a(at)), y = from_b(b(at));
    output(at) = to_output(choose(multiplies != 0, ieee::mul(x, y), ieee::add(x, y)));
  }

  void schedule() {
    schedule_points(output, {a, b});
    // Rows of channels are often shorter than a vector of bytes.
    vectorize_where_dense(get_pipeline(), RowTasks().element.name(), {8, true});
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::QuantizedBinary, quantized_binary)
