#include "src/codegen/exact_sums.h"

#include "schedules/default/accesses.h"
#include "schedules/default/nest.h"

namespace autokernel::codegen {
namespace {

namespace nests = schedules::nests;
using Halide::Expr;

ir::Stmt with_double_total(const ir::For* loop, const nests::Plan& plan) {
  const nests::Role& role = plan.role_of(loop->name);
  if (role.kind != nests::Role::kReduction || !role.reducer || !role.reducer->is_sum()) return loop;
  std::vector<nests::Touch> stores = nests::touches_of(loop->body);
  stores.erase(std::remove_if(stores.begin(), stores.end(),
                              [](const nests::Touch& touch) { return !touch.is_store; }),
               stores.end());
  if (stores.size() != 1 || stores[0].type != Halide::Float(32)) return loop;
  const nests::Touch& total = stores[0];
  const std::string name = ir::unique_name("exact_sum");
  const Expr sum = nests::element(name, Halide::Float(64), 0);
  const ir::Stmt terms =
      schedules::replace_nodes<ir::Load>(ir::Stmt(loop), [&](const ir::Load* op) {
        return op->name == total.buffer ? ir::make_zero(op->type) : Expr(op);
      });
  const ir::Stmt summed = schedules::replace_nodes<ir::Store>(terms, [&](const ir::Store* op) {
    return op->name == total.buffer ? nests::set_element(name, 0, sum + op->value) : ir::Stmt(op);
  });
  const Expr before = ir::Load::make(total.type, total.buffer, total.index, {}, total.parameter,
                                     ir::const_true(), {});
  const ir::Stmt after = ir::Store::make(total.buffer, cast(total.type, sum + before), total.index,
                                         total.parameter, ir::const_true(), {});
  return schedules::with_registers(
      name, sum.type(),
      nests::in_order({nests::set_element(name, 0, ir::make_zero(sum.type())), summed, after}));
}

}  // namespace

void sum_in_doubles(const Halide::Pipeline& pipeline) {
  const auto plan = std::make_shared<nests::Plan>(Halide::Target(), schedules::DefaultTuning());
  plan->learn_loops(pipeline);
  schedules::add_pass(pipeline, [plan](const ir::Stmt& statement) {
    const std::function<ir::Stmt(const ir::For*)> from_outside = [&](const ir::For* loop) {
      const ir::Stmt exact = with_double_total(loop, *plan);
      const auto* kept = exact.as<ir::For>();
      const auto within = [&](const ir::For* op) {
        return schedules::with_bounds(op, op->min, op->extent,
                                      nests::replace_outermost_loops(op->body, from_outside));
      };
      return kept != nullptr ? within(kept) : nests::replace_outermost_loops(exact, within);
    };
    return nests::replace_outermost_loops(statement, from_outside);
  });
}

}  // namespace autokernel::codegen
