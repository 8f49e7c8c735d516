#include "schedules/default/totals.h"

#include <numeric>

#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {

std::optional<Totals> Totals::of(const Stmt& update, const std::optional<Reducer>& reducer) {
  if (!reducer) return std::nullopt;
  Totals totals{*reducer, {}, {}, {}};
  std::set<int> points;
  for (const Touch& touch : touches_of(update)) {
    if (!touch.is_store) continue;
    const auto index = ir::as_const_int(ir::simplify(touch.index));
    if (!index || touch.parameter.defined()) return std::nullopt;
    points.insert(static_cast<int>(*index));
    if (std::count(totals.buffers.begin(), totals.buffers.end(), touch.buffer) > 0) continue;
    totals.buffers.push_back(touch.buffer);
    totals.types.push_back(touch.type);
  }
  if (totals.buffers.size() != reducer->size()) return std::nullopt;
  totals.points.assign(points.begin(), points.end());
  return totals;
}

Totals Totals::renamed(const std::string& suffix) const {
  Totals others = *this;
  for (std::string& name : others.buffers) name = fresh(name + "." + suffix);
  std::iota(others.points.begin(), others.points.end(), 0);
  return others;
}

Stmt Totals::allocated(const Expr& size, const Stmt& body, Halide::MemoryType memory) const {
  Stmt result = body;
  for (size_t i = 0; i < buffers.size(); ++i)
    result = with_buffer(buffers[i], types[i], size, result, memory);
  return result;
}

Stmt Totals::moved(const Stmt& update, const Totals& others,
                   const std::function<Expr(int)>& index_for) const {
  Stmt result = update;
  for (size_t i = 0; i < buffers.size(); ++i) {
    result = reindexed(result, buffers[i], others.buffers[i], [&](const Expr& index) {
      const int64_t point = ir::as_const_int(ir::simplify(index)).value();
      return index_for(
          static_cast<int>(std::find(points.begin(), points.end(), point) - points.begin()));
    });
  }
  return result;
}

Values Totals::at(const Expr& index) const {
  Values values;
  for (size_t i = 0; i < buffers.size(); ++i)
    values.push_back(element(buffers[i], types[i], index));
  return values;
}

// All are computed before any is stored.
Stmt Totals::set(const Expr& index, const Values& values) const {
  Lets lets;
  std::vector<Stmt> stores;
  for (size_t i = 0; i < buffers.size(); ++i) {
    Expr value = values[i];
    if (value.type().lanes() < index.type().lanes())
      value = ir::Broadcast::make(value, index.type().lanes());
    stores.push_back(set_element(buffers[i], index, lets("value", value)));
  }
  return lets.around(in_order(stores));
}

Stmt Totals::for_each(const std::function<Stmt(int, const Expr&)>& each) const {
  std::vector<Stmt> all(points.size());
  for (int i = 0; i < count(); ++i) all[i] = each(i, points[i]);
  return in_order(all);
}

Stmt Totals::apart(const Stmt& part,
                   const std::function<Stmt(int, const Expr&, const Values&)>& finish) const {
  const Totals own = renamed("part");
  return own.allocated(
      count(),
      in_order(
          {for_each([&](int i, const Expr& point) { return own.set(i, reducer.start(at(point))); }),
           moved(part, own, [](int i) { return i; }),
           for_each([&](int i, const Expr& point) { return finish(i, point, own.at(i)); })}));
}

Stmt Totals::merge(const Expr& index, const Values& part) const {
  return set(index, reducer.merged(at(index), part));
}

Stmt summed_in_blocks(const Loop& loop, const Stmt& update, const Plan& plan,
                      const std::function<Stmt(const Loop&, const Stmt&)>& lower) {
  constexpr int kBlock = 1024;
  const Role& role = plan.role_of(loop.name);
  const std::optional<Totals> totals = Totals::of(update, role.reducer);
  if (role.kind != Role::kReduction || !totals || !totals->reducer.is_sum() ||
      !totals->types[0].is_float() || ir::can_prove(loop.extent <= kBlock) || !role.is_long) {
    return lower(loop, update);
  }
  const Loop blocks{fresh("block"), parts_for(loop.extent, kBlock)};
  const Expr first = blocks.variable() * kBlock;
  const Nest block = Nest{{loop}, update}.part(0, first, min(loop.extent - first, kBlock));
  return Nest{{blocks},
              totals->apart(lower(block.loops[0], block.body),
                            [&](int, const Expr& point, const Values& part) {
                              return totals->merge(point, part);
                            })}
      .statement();
}

Stmt with_sums_in_blocks(const Stmt& statement, const Plan& plan) {
  return replace_nodes<ir::For>(statement, [&](const ir::For* op) -> Stmt {
    if (!plan.role_of(op->name).is_long) return op;
    return summed_in_blocks(
        {op->name, op->extent}, op->body, plan,
        [](const Loop& loop, const Stmt& update) { return Nest{{loop}, update}.statement(); });
  });
}

}  // namespace autokernel::schedules::nests
