#include "generators/formulas.h"
#include "generators/pointwise.h"
#include "schedules/contract.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/tiling.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = function(input). Some functions take the numbers p and q.
class Unary : public Pointwise<Unary> {
 public:
  Input<Buffer<>> input{"input"};
  Input<int> function{"function"};
  Input<float> p{"p"}, q{"q"};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types), kPointwiseRank, input, output); }

  void generate() {
    output(at) = floats().written(
        one_of(function, contract::kUnary, formulas_for(floats(), floats().read(input(at)), p, q)));
  }

  void schedule() {
    // Each function is one long chain, so a CPU needs several vectors side by side to keep busy.
    if (!get_target().has_gpu_feature())
      vectorize_where_dense(get_pipeline(), RowTasks().element.name(),
                            {4 * natural_vector_size<float>()});
    schedule_points(output, {input}, false);
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Unary, unary)
