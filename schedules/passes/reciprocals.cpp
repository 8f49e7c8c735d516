#include "schedules/passes/reciprocals.h"

#include <map>

namespace autokernel::schedules {
namespace {

class Divider : public ScopedMutator {
 public:
  Stmt rewritten(const ir::For* kernel) {
    for_each_node<ir::For>(Stmt(kernel), [&](const ir::For* loop) { loops_.push(loop->name); });
    Stmt result = mutate(Stmt(kernel));
    for (const auto& [divisor, name] : divisors_) {
      const Expr size = max(divisor.type().is_int() ? abs(divisor) : divisor, 1);
      result = ir::LetStmt::make(name + ".size", size,
                                 ir::LetStmt::make(name, Halide::UInt(32).max() / size, result));
      if (divisor.type().is_int())
        result = ir::LetStmt::make(name + ".sign", clamp(divisor, -1, 1), result);
    }
    return result;
  }

 private:
  using ScopedMutator::visit;

  // The name of its reciprocal; empty if it has none.
  std::string name_for(const Expr& given) {
    const Halide::Type type = given.type();
    if (type != Halide::Int(32) && type != Halide::UInt(32)) return "";
    const Expr divisor = expanded(given);
    if (ir::is_const(divisor) || ir::expr_uses_vars(divisor, loops_) || !ir::is_pure(divisor) ||
        reads_memory(divisor))
      return "";
    bool is_for_device = false;
    for_each_node<ir::Call>(divisor,
                            [&](const ir::Call* op) { is_for_device |= !op->is_intrinsic(); });
    if (is_for_device || (type.is_uint() && !ir::can_prove(divisor > 0))) return "";
    return divisors_.try_emplace(divisor, ir::unique_name("reciprocal")).first->second;
  }

  // Halide's: it rounds down for a positive divisor, and gives 0 for none.
  static Expr quotient(const Expr& dividend, const std::string& name) {
    const auto unsigned_named = [](const std::string& text) {
      return ir::Variable::make(Halide::UInt(32), text);
    };
    const bool is_signed = dividend.type().is_int();
    const Expr flip = is_signed ? dividend >> 31 : Expr();
    const Expr size = is_signed ? Halide::cast<uint32_t>(dividend ^ flip) : dividend;
    const Expr low = Halide::cast<uint32_t>(
        Halide::cast<uint64_t>(size) * Halide::cast<uint64_t>(unsigned_named(name)) >> 32);
    const Expr divisor = unsigned_named(name + ".size");
    const Expr exact = low + Halide::cast<uint32_t>(size - low * divisor >= divisor);
    return is_signed ? (Halide::cast<int>(exact) ^ flip) * variable_of(name + ".sign") : exact;
  }

  template <class Op, class Result>
  Expr replaced(const Op* op, Result&& result) {
    const std::string name = name_for(op->b);
    if (name.empty()) return IRMutator::visit(op);
    const std::string own = ir::unique_name("dividend");
    return ir::Let::make(own, mutate(op->a), result(ir::Variable::make(op->type, own), name));
  }

  Expr visit(const ir::Div* op) override { return replaced(op, quotient); }

  Expr visit(const ir::Mod* op) override {
    return replaced(op, [&](const Expr& dividend, const std::string& name) {
      const Expr rest = dividend - quotient(dividend, name) * mutate(op->b);
      return op->type.is_int() ? select(variable_of(name + ".sign") == 0, 0, rest) : rest;
    });
  }

  ir::Scope<> loops_;
  std::map<Expr, std::string, ir::IRDeepCompare> divisors_;
};

}  // namespace

Stmt divide_by_reciprocals(const Stmt& statement) {
  return replace_gpu_kernels(statement,
                             [](const ir::For* kernel) { return Divider().rewritten(kernel); });
}

}  // namespace autokernel::schedules
