#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {
namespace {

// x / 2 and x % 2 repeat in short periods, and a vector has few values of x / 32.
Expr without_periods(const Expr& index, const std::string& variable) {
  const auto is_period = [&](const auto* op) {
    const int64_t period = ir::as_const_int(op->b).value_or(3);
    return op->type == Halide::Int(32) && period > 0 && (period & (period - 1)) == 0 &&
           slope_of(op->a, variable).defined();
  };
  const Expr divided = replace_nodes<ir::Div>(
      index, [&](const ir::Div* op) { return is_period(op) ? op->a : Expr(op); });
  return replace_nodes<ir::Mod>(
      divided, [&](const ir::Mod* op) { return is_period(op) ? Expr(0) : Expr(op); });
}

Touch::Stride stride_for(const Expr& slope) {
  constexpr int kWidestNear = 4;
  if (!slope.defined()) return Touch::kScattered;
  // A stride that the generator leaves open is most likely 1.
  const auto* open = slope.as<ir::Variable>();
  if (open != nullptr && ir::ends_with(open->name, ".stride.0")) return Touch::kDense;
  const int64_t step = ir::as_const_int(slope).value_or(INT32_MAX);
  if (step == 0 || step == 1) return step == 0 ? Touch::kStill : Touch::kDense;
  return step >= -1 && step <= kWidestNear ? Touch::kNear : Touch::kFar;
}

class TouchFinder : public ScopedMutator {
 public:
  explicit TouchFinder(const Stmt& statement)
      : own_(buffers_allocated(statement)), written_(buffers_written(statement)) {
    mutate(statement);
  }

  std::vector<Touch> found;

 private:
  using ScopedMutator::visit;

  template <class Op>
  void add(const Op* op, Halide::Type type, bool is_store) {
    if (own_.count(op->name) > 0) return;
    const Expr index = expanded(op->index);
    found.push_back(
        {op->name, index, type, op->param, is_store, depth_, reads_any(index, written_)});
  }

  Expr visit(const ir::Load* op) override {
    add(op, op->type, false);
    return ScopedMutator::visit(op);
  }

  Stmt visit(const ir::Store* op) override {
    add(op, op->value.type(), true);
    return ScopedMutator::visit(op);
  }

  Stmt visit(const ir::For* op) override {
    const ir::ScopedValue<int> within(depth_, depth_ + 1);
    return ScopedMutator::visit(op);
  }

  std::set<std::string> own_, written_;
  int depth_ = 0;
};

}  // namespace

std::set<std::string> buffers_written(const Stmt& statement) {
  std::set<std::string> names;
  for_each_node<ir::Store>(statement, [&](const ir::Store* op) { names.insert(op->name); });
  return names;
}

std::set<std::string> buffers_allocated(const Stmt& statement) {
  std::set<std::string> names;
  for_each_node<ir::Allocate>(statement, [&](const ir::Allocate* op) { names.insert(op->name); });
  return names;
}

bool reads_any(const Expr& value, const std::set<std::string>& buffers) {
  bool found = false;
  for_each_node<ir::Load>(value, [&](const ir::Load* op) { found |= buffers.count(op->name) > 0; });
  return found;
}

bool uses_lets_of(const Expr& value, const Stmt& statement) {
  ir::Scope<> lets;
  const auto add = [&](const auto* let) { lets.push(let->name); };
  for_each_node<ir::Let>(statement, add);
  for_each_node<ir::LetStmt>(statement, add);
  return ir::expr_uses_vars(value, lets);
}

Stmt with_lets_in_value(const Stmt& statement) {
  const auto* let = statement.as<ir::LetStmt>();
  if (let == nullptr) return statement;
  const Stmt inner = with_lets_in_value(let->body);
  const auto* store = inner.as<ir::Store>();
  if (store == nullptr || ir::expr_uses_var(store->index, let->name)) return statement;
  return ir::Store::make(store->name, ir::Let::make(let->name, let->value, store->value),
                         store->index, store->param, store->predicate, store->alignment);
}

size_t size_of(const Expr& value) {
  struct Counter : ir::IRMutator {
    size_t nodes = 0;
    using IRMutator::mutate;
    Expr mutate(const Expr& node) override {
      ++nodes;
      return IRMutator::mutate(node);
    }
  } counter;
  counter.mutate(value);
  return counter.nodes;
}

Expr slope_of(const Expr& index, const std::string& variable) {
  if (!ir::expr_uses_var(index, variable)) return ir::make_zero(index.type());
  if (index.as<ir::Variable>() != nullptr) return ir::make_one(index.type());
  const auto joined = [&](const auto* op, const auto& join) {
    const Expr a = slope_of(op->a, variable), b = slope_of(op->b, variable);
    return a.defined() && b.defined() ? ir::simplify(join(a, b)) : Expr();
  };
  if (const auto* sum = index.as<ir::Add>()) return joined(sum, ir::Add::make);
  if (const auto* difference = index.as<ir::Sub>()) return joined(difference, ir::Sub::make);
  const auto* product = index.as<ir::Mul>();
  if (product == nullptr ||
      (ir::expr_uses_var(product->a, variable) && ir::expr_uses_var(product->b, variable))) {
    return {};
  }
  return joined(product, [&](const Expr& a, const Expr& b) {
    return ir::is_const_zero(a) ? product->a * b : a * product->b;
  });
}

Expr Touch::slope(const std::string& variable) const {
  return is_steered ? Expr() : slope_of(index, variable);
}

Touch::Stride Touch::stride(const std::string& variable) const {
  const Stride exact = stride_for(slope(variable));
  if (exact != kScattered || is_steered) return exact;
  const Stride rough = stride_for(slope_of(without_periods(index, variable), variable));
  return rough <= kNear ? kNear : kScattered;
}

std::vector<Touch> touches_of(const Stmt& statement) { return TouchFinder(statement).found; }

std::vector<Touch> hottest_touches(const Stmt& statement) {
  std::vector<Touch> hottest;
  for (const Touch& touch : touches_of(statement)) {
    if (!hottest.empty() && touch.depth > hottest[0].depth) hottest.clear();
    if (hottest.empty() || touch.depth == hottest[0].depth) hottest.push_back(touch);
  }
  return hottest;
}

int cost_along(const std::vector<Touch>& touches, const std::string& variable) {
  constexpr int kCosts[] = {0, 1, 3, 12, 12};
  int cost = 0;
  for (const Touch& touch : touches) cost += kCosts[touch.stride(variable)];
  return cost;
}

int operations_in(const Stmt& statement) {
  constexpr int kLibraryCall = 16;
  struct Counter : ir::IRGraphVisitor {
    int count = 0;
    std::set<const ir::IRNode*> seen;
    using IRGraphVisitor::include;
    void include(const Expr& value) override {
      if (!seen.insert(value.get()).second) return;
      const auto* call = value.as<ir::Call>();
      const bool is_free = ir::is_const(value) || value.as<ir::Variable>() != nullptr ||
                           value.as<ir::Load>() != nullptr || value.as<ir::Let>() != nullptr;
      if (call != nullptr && call->call_type == ir::Call::PureExtern) count += kLibraryCall;
      if (!is_free && (value.type() != Halide::Int(32) || reads_memory(value))) ++count;
      IRGraphVisitor::include(value);
    }
  } counter;
  statement.accept(&counter);
  return counter.count;
}

Stmt reindexed(const Stmt& statement, const std::string& buffer, const std::string& to,
               const std::function<Expr(const Expr&)>& index_for) {
  const Stmt loads_done = replace_nodes<ir::Load>(statement, [&](const ir::Load* op) -> Expr {
    if (op->name != buffer) return op;
    return ir::Load::make(op->type, to, index_for(op->index), {}, {}, op->predicate, {});
  });
  return replace_nodes<ir::Store>(loads_done, [&](const ir::Store* op) -> Stmt {
    if (op->name != buffer) return op;
    return ir::Store::make(to, op->value, index_for(op->index), {}, op->predicate, {});
  });
}

}  // namespace autokernel::schedules::nests
