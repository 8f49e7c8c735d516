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

Stmt with_flat_branches(const ir::Store* op, const Expr& filled_in) {
  BranchExtractor extractor;
  const Expr value = extractor.mutate(filled_in);
  if (!extractor.found()) return op;
  return extractor.around(ir::Store::make(op->name, ir::common_subexpression_elimination(value),
                                          op->index, op->param, op->predicate, op->alignment));
}

Stmt as_tree(const ir::Store* op, const Expr& value) {
  const auto* spread = value.as<ir::Broadcast>();
  const ir::Call* branch =
      ir::Call::as_intrinsic(spread != nullptr ? spread->value : value, {ir::Call::if_then_else});
  if (branch == nullptr)
    return ir::Store::make(op->name, ir::common_subexpression_elimination(value), op->index,
                           op->param, op->predicate, op->alignment);
  Expr condition = branch->args[0];
  if (const auto* uniform = condition.as<ir::Broadcast>()) condition = uniform->value;
  if (condition.type().is_vector()) stop("branch_in_trees", "lanes may disagree", condition);
  const auto side = [&](const Expr& own) {
    return as_tree(op, spread != nullptr ? ir::Broadcast::make(own, spread->lanes) : own);
  };
  return ir::IfThenElse::make(condition, side(branch->args[1]), side(branch->args[2]));
}

// Gives `rewrite` each store, and its value with the lets of data filled in.
class BranchTaker : public ir::IRMutator {
 public:
  using Rewrite = std::function<Stmt(const ir::Store*, const Expr&)>;
  explicit BranchTaker(Rewrite rewrite) : rewrite_(std::move(rewrite)) {}

 private:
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

  Stmt visit(const ir::Store* op) override { return rewrite_(op, with_data_filled_in(op->value)); }

  Rewrite rewrite_;
  std::map<std::string, Expr> data_;
};

// `loops` with the lets of data filled in, so that each side computes only its own.
class Unswitcher : public ir::IRMutator {
 public:
  Stmt unswitched(const Stmt& loops) {
    for_each_node<ir::For>(loops, [&](const ir::For* loop) { variables_.push(loop->name); });
    loops_ = mutate(loops);
    int stores = 0;
    for_each_node<ir::Store>(loops_, [&](const ir::Store* store) {
      value_ = store->value;
      ++stores;
    });
    if (stores != 1 || !steady_condition(value_).defined())
      stop("branch_outside", "the loops do not store one branch", value_);
    return loops_for(value_);
  }

 private:
  using IRMutator::visit;

  Stmt visit(const ir::LetStmt* op) override {
    const ir::ScopedBinding<Expr> inside(lets_, op->name, filled_in(op->value));
    return mutate(op->body);
  }

  Stmt visit(const ir::For* op) override {
    return with_bounds(op, filled_in(op->min), filled_in(op->extent), mutate(op->body));
  }

  Stmt visit(const ir::Store* op) override {
    return ir::Store::make(op->name, filled_in(op->value), filled_in(op->index), op->param,
                           op->predicate, op->alignment);
  }

  Expr filled_in(const Expr& value) const {
    Expr result = ir::substitute_in_all_lets(value);
    for (auto let = lets_.cbegin(); let != lets_.cend(); ++let)
      result = ir::graph_substitute(let.name(), let.value(), result);
    return result;
  }

  Expr steady_condition(const Expr& value) const {
    const ir::Call* branch = ir::Call::as_intrinsic(value, {ir::Call::if_then_else});
    if (branch == nullptr) return {};
    Expr condition = branch->args[0];
    if (const auto* uniform = condition.as<ir::Broadcast>()) condition = uniform->value;
    const bool is_steady =
        condition.type().is_scalar() && !ir::expr_uses_vars(condition, variables_);
    return is_steady ? condition : Expr();
  }

  Stmt loops_for(const Expr& value) const {
    if (const Expr condition = steady_condition(value); condition.defined()) {
      const std::vector<Expr>& sides = value.as<ir::Call>()->args;
      return ir::IfThenElse::make(condition, loops_for(sides[1]), loops_for(sides[2]));
    }
    return with_value(loops_, ir::common_subexpression_elimination(value));
  }

  static Stmt with_value(const Stmt& nest, const Expr& value) {
    if (const auto* loop = nest.as<ir::For>())
      return with_bounds(loop, loop->min, loop->extent, with_value(loop->body, value));
    const auto* store = nest.as<ir::Store>();
    if (store == nullptr) stop("branch_outside", "the loops hold more than a store");
    return ir::Store::make(store->name, value, store->index, store->param, store->predicate,
                           store->alignment);
  }

  ir::Scope<> variables_;
  ir::Scope<Expr> lets_;
  Stmt loops_;
  Expr value_;
};

}  // namespace

void branch_outside(const Halide::Pipeline& pipeline, const std::string& variable) {
  add_pass(pipeline, [variable](const Stmt& statement) {
    return replace_loops(statement, "branch_outside", variable,
                         [](const ir::For* loop) { return Unswitcher().unswitched(loop); });
  });
}

void branch_in_trees(const Halide::Pipeline& pipeline, const std::vector<std::string>& funcs) {
  const auto rewrite = [funcs](const ir::Store* op, const Expr& value) {
    const auto is_stored = [&](const std::string& func) { return is_buffer_of(op->name, func); };
    return std::any_of(funcs.begin(), funcs.end(), is_stored) ? as_tree(op, value) : Stmt(op);
  };
  add_pass(pipeline,
           [rewrite](const Stmt& statement) { return BranchTaker(rewrite).mutate(statement); });
}

void take_branches(const Halide::Pipeline& pipeline) {
  add_pass(pipeline,
           [](const Stmt& statement) { return BranchTaker(with_flat_branches).mutate(statement); });
}

}  // namespace autokernel::schedules
