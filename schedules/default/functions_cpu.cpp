#include "schedules/default/cpu.h"
#include "schedules/funcs.h"
#include "schedules/trigonometry.h"

namespace autokernel::schedules::nests {
namespace {

// tanh as a ratio, within 4e-7, whose two halves are worked out side by side.
Expr quick_tangent(const Expr& x) {
  const Expr within = clamped(x, -9.05F, 9.05F), square = ieee::mul(within, within);
  const Expr above =
      polynomial(square, {1, 0.133807421F, 0.00349514419F, 2.05976139e-5F, 1.333105e-8F});
  const Expr below =
      polynomial(square, {1, 0.467140645F, 0.0258755684F, 3.28472815e-4F, 7.76852403e-7F});
  const Expr ratio = ieee::div(within * above, below);
  return choose(ieee::less(80.0F, square), float_of(bits_of(1.0F) | sign_bit(x)),
                clamped(ratio, -1.0F, 1.0F));
}

class FunctionReplacer : public ir::IRMutator {
  using IRMutator::visit;

  Expr visit(const ir::Call* call) override {
    using Formula = Expr (*)(const Values&);
    static const std::map<std::string, Formula> formulas{
        {"tanh_f32", [](const Values& x) { return quick_tangent(x[0]); }},
        {"sin_f32", [](const Values& x) { return sine(x[0]); }},
        {"cos_f32", [](const Values& x) { return cosine(x[0]); }},
        {"tan_f32", [](const Values& x) { return sine(x[0]) / cosine(x[0]); }},
        {"atan_f32", [](const Values& x) { return angle_of(x[0], 1.0F); }},
        {"atan2_f32", [](const Values& x) { return angle_of(x[0], x[1]); }}};
    // An index keeps the library's functions, whose ranges Halide knows.
    if (call->call_type == ir::Call::Halide || call->call_type == ir::Call::Image) return call;
    const auto found = formulas.find(call->name);
    if (found == formulas.end()) return IRMutator::visit(call);
    Values names;
    for (const Expr& argument : call->args)
      names.push_back(ir::Variable::make(argument.type(), fresh("argument")));
    Expr result = ir::common_subexpression_elimination(found->second(names));
    for (size_t i = 0; i < names.size(); ++i)
      result = ir::Let::make(names[i].as<ir::Variable>()->name, mutate(call->args[i]), result);
    return result;
  }
};

}  // namespace

void use_vector_functions(const Halide::Pipeline& pipeline) {
  FunctionReplacer replacer;
  for (const ir::Function& func : funcs_of(pipeline)) {
    for (ir::Definition stage : stages_of(func)) {
      for (Expr& value : stage.values()) value = replacer.mutate(value);
    }
  }
}

}  // namespace autokernel::schedules::nests
