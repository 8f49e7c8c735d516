#include "schedules/passes/branches.h"

#include <map>

namespace autokernel::schedules {
namespace {

Stmt store_all(const std::string& registers, const Expr& value) {
  return store_registers(registers, ir::common_subexpression_elimination(value));
}

// Replaces each branch in a value with a register that an `if` fills beforehand.
class BranchExtractor : public ir::IRGraphMutator {
 public:
  Stmt around(Stmt use) const {
    for (auto branch = branches_.rbegin(); branch != branches_.rend(); ++branch) {
      use = with_registers(branch->name, branch->type, ir::Block::make(branch->fill, use));
    }
    return use;
  }

  bool found() const { return !branches_.empty(); }

 private:
  struct Branch {
    std::string name;
    Halide::Type type;
    Stmt fill;
  };

  using IRGraphMutator::visit;

  Expr visit(const ir::Call* op) override {
    if (!op->is_intrinsic(ir::Call::if_then_else)) return IRGraphMutator::visit(op);
    Expr condition = op->args[0];
    if (const auto* uniform = condition.as<ir::Broadcast>()) condition = uniform->value;
    if (condition.type().is_vector()) stop("take_branches", "lanes may disagree", condition);
    const std::string name = ir::unique_name("branch");
    const Stmt taken = store_all(name, mutate(op->args[1]));
    const Stmt otherwise =
        store_all(name, op->args.size() > 2 ? mutate(op->args[2]) : ir::make_zero(op->type));
    branches_.push_back({name, op->type, ir::IfThenElse::make(condition, taken, otherwise)});
    return load_registers(name, op->type);
  }

  std::vector<Branch> branches_;
};

class BranchTaker : public ir::IRMutator {
  using IRMutator::visit;

  // Scalar indices and flags are cheap and shared, so they stay where they are.
  static bool is_data(const Expr& value) { return value.type().is_vector() || reads_memory(value); }

  Expr with_data_filled_in(const Expr& value) const {
    Expr result = ir::substitute_in_all_lets(value);
    for (const auto& [name, data] : data_) result = ir::graph_substitute(name, data, result);
    return result;
  }

  Stmt visit(const ir::LetStmt* op) override {
    const Expr value = with_data_filled_in(op->value);
    if (!is_data(value)) return IRMutator::visit(op);
    data_[op->name] = value;
    const Stmt body = mutate(op->body);
    data_.erase(op->name);
    return ir::stmt_uses_var(body, op->name) ? ir::LetStmt::make(op->name, op->value, body) : body;
  }

  Stmt visit(const ir::Store* op) override {
    BranchExtractor extractor;
    const Expr value = extractor.mutate(with_data_filled_in(op->value));
    if (!extractor.found()) return op;
    return extractor.around(ir::Store::make(op->name, ir::common_subexpression_elimination(value),
                                            op->index, op->param, op->predicate, op->alignment));
  }

  std::map<std::string, Expr> data_;
};

}  // namespace

void take_branches(const Halide::Pipeline& pipeline) {
  add_pass(pipeline, [](const Stmt& statement) { return BranchTaker().mutate(statement); });
}

}  // namespace autokernel::schedules
