#include "schedules/default/preamble.h"

#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {
namespace {

bool does_work(const Stmt& statement) {
  bool found = false;
  for_each_node<ir::Store>(statement, [&](const ir::Store*) { found = true; });
  return found;
}

Stmt replace_work(const Stmt& statement, Preamble& preamble,
                  const std::function<Stmt(const Stmt&, const Preamble&)>& replace) {
  if (const auto* let = statement.as<ir::LetStmt>()) {
    preamble.lets.emplace_back(let->name, let->value);
    return ir::LetStmt::make(let->name, let->value, replace_work(let->body, preamble, replace));
  }
  const auto* block = statement.as<ir::Block>();
  if (block != nullptr && !does_work(block->first))
    return ir::Block::make(block->first, replace_work(block->rest, preamble, replace));
  // Stock Halide does no work when it is only asked for bounds.
  const auto* branch = statement.as<ir::IfThenElse>();
  if (branch != nullptr && !branch->else_case.defined())
    return when(branch->condition, replace_work(branch->then_case, preamble, replace));
  return replace(statement, preamble);
}

}  // namespace

Stmt Preamble::given(const Layout& known, const Stmt& work) const {
  Layout values = known;
  for (const auto& [name, value] : lets) {
    if (known.count(name) > 0 || value.type() != Halide::Int(32)) continue;
    const Expr simple = ir::simplify(ir::substitute(values, value));
    if (ir::is_const(simple)) values[name] = simple;
  }
  Stmt result = work;
  for (auto let = lets.rbegin(); let != lets.rend(); ++let) {
    const auto& [name, value] = *let;
    if (is_hoisted(name) && value.type() == Halide::Int(32) && values.count(name) == 0)
      result = ir::LetStmt::make(name, value, result);
  }
  return known.empty() ? result : ir::simplify(ir::substitute(values, result));
}

Layout dense_layout(const Stmt& work) {
  Layout layout;
  for (const Touch& touch : touches_of(work)) {
    const Halide::Parameter& buffer = touch.parameter;
    if (buffer.defined() && buffer.dimensions() > 0 && !buffer.stride_constraint(0).defined())
      layout[touch.buffer + ".stride.0"] = 1;
  }
  return layout;
}

Expr holds(const Layout& known) {
  Expr all = ir::const_true();
  for (const auto& [name, value] : known) all = all && variable_of(name) == value;
  return all;
}

Stmt with_work_replaced(const Stmt& pipeline,
                        const std::function<Stmt(const Stmt&, const Preamble&)>& replace) {
  Preamble preamble;
  return replace_work(pipeline, preamble, replace);
}

}  // namespace autokernel::schedules::nests
