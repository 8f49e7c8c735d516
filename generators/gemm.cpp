#include "schedules/gemm.h"

#include "generators/activation.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// c = activation(alpha a b + beta c_before + biases + residual), summed in f32.
class Gemm : public Generator<Gemm>, public GemmParameters {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> a{"a"};  // (k, row, batch, batch)
  Input<Buffer<>> b{"b"};  // (column, k, batch, batch), or packed: (element, panel)
  // An addend that is switched off is never read.
  Input<Buffer<>> c_before{"c_before"};
  Input<Buffer<>> residual{"residual"};
  Input<Buffer<>> column_bias{"column_bias"};
  Input<Buffer<>> row_bias{"row_bias"};
  Input<int> depth{"depth"};
  Input<float> alpha{"alpha"}, beta{"beta"};
  Input<int> has_residual{"has_residual"}, has_column_bias{"has_column_bias"},
      has_row_bias{"has_row_bias"};
  Input<int> gelu{"gelu"};
  Input<float> clamp_min{"clamp_min"}, clamp_max{"clamp_max"};
  Input<int> row_tasks{"row_tasks"}, column_tasks{"column_tasks"}, slices{"slices"};
  Output<Buffer<>> c{"c"};  // (column, row, batch, batch)

  void configure() {
    const Element element = Element::named(types);
    declare(element, 4, a, c_before, residual, c);
    declare(element, 1, column_bias, row_bias);
    declare(packed ? Element::named("f32") : element, packed ? 2 : 4, b);
  }

  void generate() {
    const Element element = Element::named(types);
    plan_ = GemmSchedule::make({a, b, depth, slices, element}, tuning(), get_target());
    const Var x("x"), y("y"), i("i"), j("j");
    const Expr k = plan_->k();
    product_ = plan_->sum(plan_->a()(k, y, i, j) * plan_->b()(x, k, i, j), {x, y, i, j});

    const auto addend = [&](const Expr& present, const Expr& stored, const Expr& scale) {
      return branch(present, scale * element.widened(stored, get_target()), 0.0F);
    };
    const Expr sum = alpha * product_(x, y, i, j) + addend(beta != 0, c_before(x, y, i, j), beta) +
                     addend(has_column_bias != 0, column_bias(x), 1.0F) +
                     addend(has_row_bias != 0, row_bias(y), 1.0F) +
                     addend(has_residual != 0, residual(x, y, i, j), 1.0F);
    c(x, y, i, j) =
        element.narrowed(activation(sum, gelu != 0, clamp_min, clamp_max), get_target());
  }

  void schedule() {
    any_strides({row_bias});
    const auto adding = [&](bool biased, bool summed) {
      Case result{{beta, 0},
                  {has_row_bias, 0},
                  {gelu, 0},
                  {c.dim(0).stride(), 1},
                  {has_column_bias, biased},
                  {has_residual, summed}};
      if (biased) result.emplace_back(column_bias.dim(0).stride(), 1);
      if (summed) result.emplace_back(residual.dim(0).stride(), 1);
      return result;
    };
    std::vector<Case> usual{adding(false, false), adding(true, false)};
    // This is the kernel that models run on.
    if (packed && !direct.value().empty()) usual.push_back(adding(true, true));
    plan_->apply(get_pipeline(),
                 {product_, c, {c_before, residual, column_bias}, row_tasks, column_tasks, usual});
  }

 private:
  std::unique_ptr<GemmSchedule> plan_;
  Func product_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Gemm, gemm)
