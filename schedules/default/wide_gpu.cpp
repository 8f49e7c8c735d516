#include "schedules/default/gpu.h"
#include "schedules/default/words_gpu.h"

namespace autokernel::schedules::nests {
namespace {

constexpr int kWidestBytes = 16;

bool is_dense(const Touch& touch, const std::string& variable) {
  const Expr slope = touch.slope(variable);
  return slope.defined() && ir::is_const_one(slope);
}

// A sum of narrow integers, which dp4a takes four at a time.
Stmt as_dot_product(const Stmt& update, const std::string& variable, int lanes, const Plan& plan) {
  const std::optional<Totals> totals = Totals::of(update, plan.role_of(variable).reducer);
  const Stmt whole = without_lets(update);
  const auto* store = whole.as<ir::Store>();
  if (!totals || !totals->reducer.is_sum() || totals->types[0] != Halide::Int(32) || lanes < 16 ||
      store == nullptr)
    return {};
  const Expr term = replace_nodes<ir::Load>(
      ir::common_subexpression_elimination(store->value), [&](const ir::Load* op) {
        return op->name == store->name ? ir::make_zero(op->type) : Expr(op);
      });
  const Stmt vector = without_lets(
      as_one_vector(variable, lanes, set_element("terms", variable_of(variable), term)));
  if (vector.as<ir::Store>() == nullptr) return {};
  const Expr sum = ir::VectorReduce::make(ir::VectorReduce::Add, vector.as<ir::Store>()->value, 1);
  return set_element(store->name, store->index,
                     element(store->name, sum.type(), store->index) + sum);
}

}  // namespace

std::optional<WideAccess> WideAccess::of(const std::vector<Nest>& nests, const Plan& plan) {
  if (!is_cuda(plan) || nests.empty()) return std::nullopt;
  std::vector<std::pair<Touch, std::string>> dense;
  int widest = 1;
  for (const Nest& nest : nests) {
    bool is_plain = loops_in(nest.body).empty();
    for_each_node<ir::IfThenElse>(nest.body, [&](const auto*) { is_plain = false; });
    const size_t before = dense.size();
    for (const Touch& touch : touches_of(nest.body)) {
      const std::string& variable = nest.loops[0].name;
      if (is_dense(touch, variable)) {
        dense.emplace_back(touch, variable);
        widest = std::max(widest, touch.type.bytes());
      } else {  // Only a table may be read in any other way.
        is_plain &= !ir::expr_uses_var(touch.index, variable) ||
                    (!touch.is_store && reads_memory(touch.index));
      }
    }
    for (const Loop& loop : nest.loops)
      is_plain &= !ir::expr_uses_var(nest.loops[0].extent, loop.name);
    if (!is_plain || dense.size() == before) return std::nullopt;
  }
  if (widest > 4) return std::nullopt;
  WideAccess wide{kWidestBytes / widest, ir::const_true()};
  for (const auto& [touch, variable] : dense) {
    const Expr aligned = alignment_of(touch, variable, wide.lanes);
    if (!aligned.defined()) return std::nullopt;
    wide.applies = wide.applies && aligned;
  }
  for (const Nest& nest : nests)
    wide.applies = wide.applies && nest.loops[0].extent % wide.lanes == 0;
  return wide;
}

Nest WideAccess::widened(const Nest& nest, const Plan& plan) const {
  const Loop& loop = nest.loops[0];
  const std::string step = fresh("step");
  const Expr first = variable_of(step) * lanes;
  const auto start_of = [&](const Expr& index) { return ir::substitute(loop.name, first, index); };
  struct Staged {
    std::string name;
    Halide::Type type;
  };
  std::vector<Staged> staged;
  std::vector<Stmt> loads, stores;
  const Expr lane = loop.variable() - first;
  const auto stage = [&](const auto* op, Halide::Type type) {
    const Expr slope = slope_of(op->index, loop.name);
    if (!slope.defined() || !ir::is_const_one(slope)) return false;
    staged.push_back({fresh("wide"), type});
    return true;
  };
  const std::set<std::string> written = buffers_written(nest.body);
  Stmt body = replace_nodes<ir::Load>(nest.body, [&](const ir::Load* op) -> Expr {
    const bool is_whole = written.count(op->name) == 0 && !reads_any(op->index, written) &&
                          !uses_lets_of(op->index, nest.body);
    if (!is_whole || !stage(op, op->type)) return op;
    loads.push_back(load_words(*op, start_of(op->index), lanes, staged.back().name));
    return element(staged.back().name, op->type, lane);
  });
  const std::vector<Touch> touches = touches_of(nest.body);
  body = replace_nodes<ir::Store>(body, [&](const ir::Store* op) -> Stmt {
    const auto is_same = [&](const Touch& touch) { return touch.buffer == op->name; };
    const Halide::Type type = op->value.type();
    if (std::count_if(touches.begin(), touches.end(), is_same) != 1 ||
        !ir::equal(std::find_if(touches.begin(), touches.end(), is_same)->index, op->index) ||
        !stage(op, type)) {
      return op;
    }
    stores.push_back(store_words(*op, start_of(op->index), lanes, staged.back().name));
    return set_element(staged.back().name, lane, op->value);
  });
  body = ir::simplify(ir::substitute(loop.name, first + loop.variable(), body));
  Stmt work = as_dot_product(body, loop.name, lanes, plan);
  if (!work.defined()) {
    std::vector<Stmt> copies(lanes);
    for (int i = 0; i < lanes; ++i) copies[i] = ir::substitute(loop.name, i, body);
    work = in_order(copies);
  }
  work = in_order({in_order(loads), work, in_order(stores)});
  for (const auto& [name, type] : staged)
    work = with_buffer(name, type, lanes, work, Halide::MemoryType::Register);
  Nest wide = nest;
  wide.loops[0].extent = loop.extent / lanes;
  wide.body = ir::substitute(step, loop.variable(), work);
  return wide;
}

}  // namespace autokernel::schedules::nests
