#include "schedules/default/contraction.h"

#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {
namespace {

// Lists a body's allocations and statements. False if a let or a branch ties them together.
bool take_apart(const Stmt& body, const std::set<std::string>& written,
                std::vector<Contraction::Total>& totals, std::vector<Stmt>& parts) {
  if (const auto* buffer = body.as<ir::Allocate>()) {
    totals.push_back({buffer->name, buffer->type});
    return buffer->constant_allocation_size() == 1 &&
           take_apart(buffer->body, written, totals, parts);
  }
  if (const auto* block = body.as<ir::Block>()) {
    return take_apart(block->first, written, totals, parts) &&
           take_apart(block->rest, written, totals, parts);
  }
  const auto* let = body.as<ir::LetStmt>();
  if (let != nullptr && !loops_in(body).empty()) {
    return !reads_any(let->value, written) &&
           take_apart(ir::substitute(let->name, let->value, let->body), written, totals, parts);
  }
  parts.push_back(body);
  return body.as<ir::For>() != nullptr || loops_in(body).empty();
}

// Takes out the largest parts of the term that read inputs, and move along one axis at most.
class OperandFinder : public ir::IRMutator {
 public:
  OperandFinder(Contraction& found, const std::string& across, const std::string& down)
      : found_(found), across_(across), down_(down), written_(buffers_written(found.steps.body)) {}

  bool has_other_loads = false;

  using IRMutator::mutate;
  Expr mutate(const Expr& value) override {
    const bool of_column = ir::expr_uses_var(value, across_);
    if (!reads_memory(value) || reads_any(value, written_) || value.type().is_bool() ||
        ir::expr_uses_vars(value, lets_) || (of_column && ir::expr_uses_var(value, down_))) {
      return IRMutator::mutate(value);
    }
    auto& operands = of_column ? found_.of_columns : found_.of_rows;
    auto known = std::find_if(operands.begin(), operands.end(),
                              [&](const auto& each) { return ir::equal(each.value, value); });
    if (known == operands.end()) known = operands.insert(known, {fresh("operand"), value});
    return ir::Variable::make(value.type(), known->name);
  }

 private:
  using IRMutator::visit;

  Expr visit(const ir::Load* op) override {
    has_other_loads |= written_.count(op->name) == 0;
    return op;
  }

  template <class Let>
  auto visit_let(const Let* op) {
    const ir::ScopedBinding<> bound(lets_, op->name);
    return IRMutator::visit(op);
  }
  Stmt visit(const ir::LetStmt* op) override { return visit_let(op); }
  Expr visit(const ir::Let* op) override { return visit_let(op); }

  Contraction& found_;
  const std::string &across_, &down_;
  std::set<std::string> written_;
  ir::Scope<> lets_;
};

}  // namespace

std::optional<Contraction> Contraction::of(const Nest& nest, const Plan& plan) {
  constexpr size_t kMostOperands = 3;
  Contraction whole{};
  std::vector<Stmt> parts;
  if (!take_apart(nest.body, buffers_written(nest.body), whole.totals, parts)) return std::nullopt;
  const auto is_loop = [](const Stmt& part) { return part.as<ir::For>() != nullptr; };
  if (std::count_if(parts.begin(), parts.end(), is_loop) != 1) return std::nullopt;
  const auto loop = std::find_if(parts.begin(), parts.end(), is_loop);
  const Role& role = plan.role_of(loop->as<ir::For>()->name);
  if (!role.is_contraction || role.kind != Role::kReduction) return std::nullopt;
  whole.before = in_order({parts.begin(), loop});
  whole.after = in_order({loop + 1, parts.end()});
  whole.steps = nest_at(loop->as<ir::For>(), plan);

  // A condition may be what keeps a load within its buffer.
  bool is_plain = loops_in(whole.steps.body).empty() && buffers_allocated(whole.steps.body).empty();
  for_each_node<ir::IfThenElse>(whole.steps.body, [&](const auto*) { is_plain = false; });
  for (const Loop& step : whole.steps.loops) {
    for (const Loop& axis : nest.loops) is_plain &= !ir::expr_uses_var(step.extent, axis.name);
  }
  const std::set<std::string> updated = buffers_written(whole.steps.body);
  const std::set<std::string> own = buffers_allocated(nest.body);
  is_plain &= std::includes(own.begin(), own.end(), updated.begin(), updated.end());
  whole.is_float_sum = role.reducer && role.reducer->is_sum();
  for (const Total& total : whole.totals)
    whole.is_float_sum &= updated.count(total.buffer) == 0 || total.type.is_float();

  for (whole.down = 1; is_plain && whole.down < nest.loops.size(); ++whole.down) {
    Contraction found = whole;
    const std::string& down = nest.loops[whole.down].name;
    OperandFinder finder(found, nest.loops[0].name, down);
    found.steps.body = finder.mutate(whole.steps.body);
    bool fits = !finder.has_other_loads && !found.of_columns.empty() &&
                std::any_of(found.of_rows.begin(), found.of_rows.end(), [&](const Operand& each) {
                  return ir::expr_uses_var(each.value, down);
                });
    for (const auto* operands : {&found.of_columns, &found.of_rows}) {
      fits &= operands->size() <= kMostOperands;
      for (const Operand& each : *operands)
        fits &= !reads_any(each.value, own) && each.value.type().bits() <= 32;
    }
    if (fits) return found;
  }
  return std::nullopt;
}

Stmt Contraction::with_totals_at(const Stmt& statement, const std::string& suffix,
                                 const Expr& index) const {
  Stmt result = statement;
  for (const Total& total : totals)
    result = reindexed(result, total.buffer, total.buffer + suffix, [&](auto&) { return index; });
  return result;
}

}  // namespace autokernel::schedules::nests
