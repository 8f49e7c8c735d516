#include "schedules/ops/gemm.h"

#include "generators/epilogue.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// c = activation(alpha scales a b + beta c_before + biases + residual).
class Gemm : public Generator<Gemm>, public GemmParameters {
 public:
  GeneratorParam<std::string> types{"types", "f32"};  // As MatmulTypes reads them.

  Input<Buffer<>> a{"a"};  // (k, row, batch, batch)
  Input<Buffer<>> b{"b"};  // (column, k, batch, batch), or packed: (element, panel)
  // An addend that is switched off is never read.
  Input<Buffer<>> c_before{"c_before"};
  Input<Buffer<>> residual{"residual"};
  Input<Buffer<>> row_bias{"row_bias"};
  Epilogue epilogue;
  Input<int> depth{"depth"};
  Input<float> alpha{"alpha"}, beta{"beta"};
  Input<int> has_row_bias{"has_row_bias"};
  Input<int> row_tasks{"row_tasks"}, column_tasks{"column_tasks"}, slices{"slices"}, units{"units"};
  Output<Buffer<>> c{"c"};  // (column, row, batch, batch)

  void configure() {
    const MatmulTypes of(types);
    declare(of.a, 4, a);
    declare(of.b, packed ? 2 : 4, b);
    declare(of.c, 4, c_before, residual, c);
    declare(of.c, 1, row_bias);
    epilogue.declare(of.c, 1);
  }

  void generate() {
    const MatmulTypes of(types);
    plan_ = GemmSchedule::make({a, b, depth, slices, of, {}, units}, tuning(), get_target());
    const Var x("x"), y("y"), i("i"), j("j");
    const Expr k = plan_->k();
    product_ = plan_->sum(
        cast(of.sum, plan_->a()(k, y, i, j)) * cast(of.sum, plan_->b()(x, k, i, j)), {x, y, i, j});

    const auto steps = [&](const std::vector<Expr>& at, const Expr& added) {
      const auto plus = [&](const Expr& stored, const Expr& scale) {
        return [=, term = scale * of.c.widened(stored, get_target())](const Expr& sum) {
          return sum + term;
        };
      };
      return epilogue.steps({at[0]}, added, get_target(),
                            {{beta != 0, plus(c_before(at), beta)},
                             {has_row_bias != 0, plus(row_bias(at[1]), 1.0F)}});
    };
    const Expr in_steps = plan_->finished_in_steps(
        {product_, alpha, steps, residual, epilogue.has_residual != 0, epilogue.has_bias != 0});
    const auto addend = [&](const Expr& present, const Expr& stored, const Expr& scale) {
      return branch(present, scale * of.c.widened(stored, get_target()), 0.0F);
    };
    const Expr others = addend(beta != 0, c_before(x, y, i, j), beta) +
                        addend(has_row_bias != 0, row_bias(y), 1.0F);
    c(x, y, i, j) = in_steps.defined()
                        ? in_steps
                        : plan_->narrowed(epilogue(alpha * product_(x, y, i, j), {x},
                                                   residual(x, y, i, j), get_target(), others));
  }

  void schedule() {
    any_strides({row_bias});
    const ImageParam summed = residual;
    const bool meets_residuals =
        get_target().has_gpu_feature() || (packed && !direct.value().empty());
    const std::vector<Case> usual = epilogue.usual(
        get_target(), c, meets_residuals ? &summed : nullptr, {{beta, 0}, {has_row_bias, 0}});
    Buffers addends = epilogue.vectors();
    addends.insert(addends.end(), {c_before, residual});
    plan_->apply(get_pipeline(),
                 {product_, c, addends, row_tasks, column_tasks, usual, epilogue.frequent(usual)});
  }

 private:
  std::unique_ptr<GemmSchedule> plan_;
  Func product_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Gemm, gemm)
