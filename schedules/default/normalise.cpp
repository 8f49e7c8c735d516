#include "schedules/default/accesses.h"
#include "schedules/default/interior.h"
#include "schedules/default/stages.h"

namespace autokernel::schedules::nests {
namespace {

using Halide::MemoryType;

// Fills in the lets of small integer arithmetic: those within loops, and those that Halide hoisted.
class IndexInliner : public ir::IRMutator {
  using IRMutator::visit;

  bool is_filled_in(const std::string& name, const Expr& value) const {
    constexpr size_t kMostNodes = 200;
    if (!(depth_ > 0 || is_hoisted(name)) || reads_memory(value) || !ir::is_pure(value))
      return false;
    return (value.type() == Halide::Int(32) || value.type().is_bool()) &&
           size_of(value) <= kMostNodes;
  }

  template <class Let, class Body>
  Body visit_let(const Let* op) {
    const Expr value = mutate(op->value);
    const bool fills = is_filled_in(op->name, value);
    const ir::ScopedBinding<Expr> bound(values_, op->name, fills ? value : Expr());
    const Body body = mutate(op->body);
    return fills ? body : Let::make(op->name, value, body);
  }

  Stmt visit(const ir::LetStmt* op) override { return visit_let<ir::LetStmt, Stmt>(op); }
  Expr visit(const ir::Let* op) override { return visit_let<ir::Let, Expr>(op); }

  Expr visit(const ir::Call* op) override {
    return op->name == kHidden ? mutate(op->args[0]) : IRMutator::visit(op);
  }

  Expr visit(const ir::Variable* op) override {
    const Expr* value = values_.find(op->name);
    return value != nullptr && value->defined() ? *value : Expr(op);
  }

  Stmt visit(const ir::For* op) override {
    const ir::ScopedValue<int> within(depth_, depth_ + 1);
    return IRMutator::visit(op);
  }

  Stmt visit(const ir::ProducerConsumer* op) override { return mutate(op->body); }
  Stmt visit(const ir::Free* /*op*/) override { return ir::Evaluate::make(0); }

  ir::Scope<Expr> values_;
  int depth_ = 0;
};

bool touches(const Stmt& statement, const std::string& buffer) {
  bool found = statement.defined() && buffers_written(statement).count(buffer) > 0;
  if (statement.defined())
    for_each_node<ir::Load>(statement, [&](const ir::Load* op) { found |= op->name == buffer; });
  return found;
}

// For a value that each point or row computes anew. On a GPU, Halide has moved it to the top.
Stmt with_allocation_sunk(const ir::Allocate* op, const Stmt& body, const Plan& plan) {
  const auto deeper = [&](const Stmt& inner) { return with_allocation_sunk(op, inner, plan); };
  const auto is_read_by = [&](const Expr& value) { return reads_any(value, {op->name}); };
  if (const auto* loop = body.as<ir::For>()) {
    const Role& role = plan.role_of(loop->name);
    const bool is_own = !role.func.empty() && is_buffer_of(op->name, role.func);
    if (!is_own) return with_bounds(loop, loop->min, loop->extent, deeper(loop->body));
  }
  if (const auto* let = body.as<ir::LetStmt>(); let != nullptr && !is_read_by(let->value))
    return ir::LetStmt::make(let->name, let->value, deeper(let->body));
  if (const auto* block = body.as<ir::Block>()) {
    if (!touches(block->first, op->name)) return in_order({block->first, deeper(block->rest)});
    if (!touches(block->rest, op->name)) return in_order({deeper(block->first), block->rest});
  }
  if (const auto* branch = body.as<ir::IfThenElse>();
      branch != nullptr && !is_read_by(branch->condition) && !touches(branch->else_case, op->name))
    return when(branch->condition, deeper(branch->then_case), branch->else_case);
  if (const auto* other = body.as<ir::Allocate>()) {
    return ir::Allocate::make(other->name, other->type, other->memory_type, other->extents,
                              other->condition, deeper(other->body), other->new_expr,
                              other->free_function, other->padding);
  }
  return with_buffer(op->name, op->type, 1, body, MemoryType::Register);
}

// A scan's starting values lie on both sides of its range, which the loop then steps over.
Stmt without_gap(const ir::For* loop) {
  const auto* branch = loop->body.as<ir::IfThenElse>();
  if (branch == nullptr || branch->else_case.defined() || reads_memory(branch->condition) ||
      branch->condition.as<ir::Or>() == nullptr) {
    return loop;
  }
  const ir::Interval gap =
      ir::solve_for_inner_interval(ir::simplify(!branch->condition), loop->name);
  if (!gap.is_bounded() || gap.is_empty()) return loop;
  const Expr first = clamp(gap.min, 0, loop->extent);
  const Expr length = clamp(gap.max + 1, first, loop->extent) - first;
  const Expr at = variable_of(loop->name);
  return with_bounds(loop, 0, ir::simplify(loop->extent - length),
                     ir::substitute(loop->name, at + select(at < first, 0, length), loop->body));
}

// An empty RDom may have a negative extent, and so may what only it reads.
Expr count_of_iterations(const ir::For* loop, const Plan& plan) {
  const auto* variable = loop->extent.as<ir::Variable>();
  const bool is_of_buffer =
      variable != nullptr && variable->name.find(".extent.") != std::string::npos;
  if (is_of_buffer || plan.role_of(loop->name).kind == Role::kOther) return loop->extent;
  return ir::simplify(max(loop->extent, 0));
}

Stmt unrolled_if_short(const ir::For* loop, const Plan& plan) {
  constexpr int kMostTerms = 8, kMostStores = 49;
  const Role& role = plan.role_of(loop->name);
  const int64_t count = ir::as_const_int(loop->extent).value_or(INT32_MAX);
  int stores = 0;
  for_each_node<ir::Store>(loop->body, [&](const ir::Store*) { ++stores; });
  if (role.func.empty() || role.is_contraction || count > kMostTerms ||
      count * stores > kMostStores || !loops_in(loop->body).empty()) {
    return loop;
  }
  std::vector<Stmt> copies;
  copies.reserve(count);
  for (int i = 0; i < count; ++i) copies.push_back(ir::substitute(loop->name, i, loop->body));
  return in_order(copies);
}

}  // namespace

bool is_hoisted(const std::string& let) {
  return let[0] == 't' && let.find_first_not_of("0123456789", 1) == std::string::npos;
}

Stmt with_indices_filled_in(const Stmt& statement) {
  return IndexInliner().mutate(ir::remove_likelies(statement));
}

Stmt normalised(const Stmt& statement, const Plan& plan) {
  Stmt result = with_indices_filled_in(statement);
  result = replace_nodes<ir::Block>(result, [](const ir::Block* op) -> Stmt {
    return ir::is_no_op(op->first) ? op->rest : ir::is_no_op(op->rest) ? op->first : op;
  });
  result = replace_nodes<ir::Allocate>(result, [&](const ir::Allocate* op) -> Stmt {
    const bool is_scalar = op->constant_allocation_size() == 1 && !op->new_expr.defined();
    if (!is_scalar) return op;
    if (plan.target.has_gpu_feature()) return with_allocation_sunk(op, op->body, plan);
    return with_buffer(op->name, op->type, 1, op->body, MemoryType::Register);
  });
  // A pixel's few channels, beside what is computed once for the pixel.
  result = replace_nodes<ir::Block>(result, [&](const ir::Block* op) {
    constexpr int kMostChannels = 4;
    const auto unrolled = [&](const Stmt& part) {
      const auto* loop = part.as<ir::For>();
      const bool is_short = loop != nullptr && plan.role_of(loop->name).kind == Role::kAxis &&
                            ir::is_const_zero(loop->min) &&
                            ir::can_prove(loop->extent <= kMostChannels);
      return is_short ? unrolled_if_short(loop, plan) : part;
    };
    return ir::Block::make(unrolled(op->first), unrolled(op->rest));
  });
  return replace_nodes<ir::For>(result, [&](const ir::For* loop) -> Stmt {
    const Stmt body =
        ir::is_const_zero(loop->min)
            ? loop->body
            : ir::substitute(loop->name, variable_of(loop->name) + loop->min, loop->body);
    const Stmt from_zero = with_bounds(loop, 0, count_of_iterations(loop, plan),
                                       without_idle_clamps({loop->name, loop->extent}, body));
    if (plan.role_of(loop->name).kind == Role::kAxis) return without_gap(from_zero.as<ir::For>());
    return unrolled_if_short(from_zero.as<ir::For>(), plan);
  });
}

Stmt tidied(const Stmt& statement) {
  Stmt result = ir::simplify(ir::uniquify_variable_names(ir::remove_likelies(statement)));
  result = ir::stage_strided_loads(ir::simplify(ir::rewrite_interleavings(result)));
  result = ir::flatten_nested_ramps(ir::common_subexpression_elimination(result));
  result = ir::find_intrinsics(ir::hoist_loop_invariant_values(ir::simplify(result)));
  return replace_nodes<ir::Allocate>(result, [](const ir::Allocate* op) {
    return ir::Allocate::make(op->name, op->type, op->memory_type, op->extents, op->condition,
                              ir::Block::make(op->body, ir::Free::make(op->name)), op->new_expr,
                              op->free_function, op->padding);
  });
}

}  // namespace autokernel::schedules::nests
