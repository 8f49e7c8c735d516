#include "generators/gguf.h"
#include "schedules/ops/gguf.h"

namespace autokernel::generators {

using namespace Halide;

// gguf_matmul for a GPU, which keeps the input in f32. Some threads share each sum's runs out.
class GgufMatmulInFloats : public Generator<GgufMatmulInFloats> {
 public:
  GeneratorParam<std::string> types{"types", "f32"}, encoding{"encoding", "q4_0"};

  Input<Buffer<float, 2>> input{"input"};
  GgufPanels panels;
  Input<Buffer<float, 1>> bias{"bias"};
  Input<Buffer<float, 2>> residual{"residual"};
  Input<int> has_bias{"has_bias"}, has_residual{"has_residual"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const contract::Encoding form = encoding_named(encoding);
    const Var column("column"), row("row"), sharer("sharer");
    const int sharers = gguf_sharers(get_target());
    const Expr runs = input.width() / form.run;
    const RDom step(0, (runs + sharers - 1) / sharers, "step");
    const Expr own = step * sharers + sharer, run = clamp(own, 0, runs - 1);
    const GgufBlock block = panels.block(form, run / form.runs(), column, get_target());
    Expr dot = 0.0F;
    for (int k = 0; k < form.run; ++k)
      dot += input(within(run * form.run + k, input.width()), row) *
             block.weight(k, run % form.runs());
    shares_(column, sharer, row) += choose(own < runs, dot, 0.0F);
    sums_(column, row) += shares_(column, RDom(0, sharers, "sharers"), row);
    output(column, row) = sums_(column, row) + branch(has_bias != 0, bias(column), 0.0F) +
                          branch(has_residual != 0, residual(column, row), 0.0F);
  }

  void schedule() {
    any_strides({input, panels.words, panels.halves, bias, residual, output});
    schedule_gguf_shares(get_pipeline(), shares_, sums_, output, input.dim(0).stride() == 1,
                         get_target());
  }

 private:
  Func shares_{"shares"}, sums_{"sums"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GgufMatmulInFloats, gguf_floats)
