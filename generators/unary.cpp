#include "generators/choices.h"
#include "generators/functions.h"
#include "generators/pointwise.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/tiling.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = function(input). Some functions take the numbers p and q.
class Unary : public Pointwise<Unary> {
 public:
  Input<Buffer<float, kPointwiseRank>> input{"input"};
  Input<int> function{"function"};
  Input<float> p{"p"}, q{"q"};
  Output<Buffer<float, kPointwiseRank>> output{"output"};

  void generate() {
    const Expr x = input(at);
    const auto hard_sigmoid = [&](const Expr& slope, const Expr& offset) {
      return clamped(ieee::add(ieee::mul(x, slope), offset), 0.0F, 1.0F);
    };
    const Expr near = finite(x, 20);
    output(at) = one_of(
        function, choices::kUnary,
        {{"clamp", clamped(x, p, q)},
         {"leaky_relu", choose(ieee::less(x, 0.0F), ieee::mul(x, p), x)},
         {"hard_sigmoid", hard_sigmoid(p, q)},
         {"hard_swish", ieee::mul(x, hard_sigmoid(1 / 6.0F, 0.5F))},
         {"sqrt", square_root(x)},
         {"exp", exponential(x)},
         {"erf", error_function(x)},
         {"tanh", hyperbolic_tangent(x)},
         {"sigmoid", sigmoid(x)},
         {"swish", ieee::mul(x, sigmoid(ieee::mul(x, p)))},
         {"gelu", ieee::mul(x, 0.5F + 0.5F * erf(finite(near * 0.70710678F, 5)))},
         // (1 + tanh u) / 2 is sigmoid(2u).
         {"gelu_tanh", ieee::mul(x, sigmoid(near * (1.59576912F + 0.0713548163F * near * near)))}});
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
