#include "schedules/default/cpu.h"
#include "schedules/default/flat_rows.h"
#include "schedules/default/interior.h"
#include "schedules/default/totals.h"
#include "schedules/passes/dot_products.h"

namespace autokernel::schedules::nests {
namespace {

Expr term_of(const ir::Store* sum) {
  const Expr shared = ir::common_subexpression_elimination(sum->value);
  return ir::simplify(replace_nodes<ir::Load>(shared, [&](const ir::Load* load) {
    return load->name == sum->name ? ir::make_zero(load->type) : Expr(load);
  }));
}

// How many narrow terms one instruction adds to each 32-bit sum.
int terms_per_sum(const Loop& loop, const Stmt& update, const Totals& totals,
                  const Halide::Target& target) {
  bool fits = totals.reducer.is_sum() && totals.types.size() == 1 && totals.types[0].bits() == 32 &&
              !totals.types[0].is_float();
  for_each_node<ir::IfThenElse>(update, [&](const auto*) { fits = false; });
  if (!fits) return 1;
  // Halide names the instruction only in vectors.
  Expr term;
  for_each_node<ir::Store>(without_any_lets(update),
                           [&](const ir::Store* op) { term = term_of(op); });
  const Stmt trial = vector_of(set_element("trial", loop.variable(), term), loop.name, 0, 16);
  term = Expr();
  for_each_node<ir::Store>(without_any_lets(ir::find_intrinsics(trial)),
                           [&](const ir::Store* op) { term = op->value; });
  while (const auto* widening = term.as<ir::Cast>()) term = Expr(widening->value);
  const auto* call = ir::Call::as_intrinsic(term, {ir::Call::widening_mul, ir::Call::absd});
  if (call == nullptr) return 1;
  const Halide::Type a = call->args[0].type().element_of(), b = call->args[1].type().element_of();
  const bool is_arm = target.arch == Halide::Target::ARM;
  if (call->is_intrinsic(ir::Call::absd)) return is_arm ? 2 : a == Halide::UInt(8) ? 8 : 1;
  const bool has_words = dot_kind_of(target) != DotKind::kPairs && (a == b) == is_arm;
  return a.bits() == 8 && has_words ? 4 : 2;
}

Stmt with_dot_products(const Stmt& vector, const std::string& sums, int terms) {
  if (terms == 1 || !vector.defined()) return vector;
  return replace_nodes<ir::Store>(without_any_lets(vector), [&](const ir::Store* op) -> Stmt {
    if (op->name != sums) return op;
    const Expr term = term_of(op);
    const auto* lanes = op->index.as<ir::Ramp>();
    const Expr index = ir::Ramp::make(lanes->base / terms, 1, lanes->lanes / terms);
    // Halide loses the running sum if it has to widen psadbw's result itself.
    const Expr wide = terms == 8 ? cast(Halide::UInt(64, lanes->lanes), term) : term;
    const Expr old = element(sums, term.type(), index);
    return set_element(sums, index,
                       old + cast(old.type(), ir::VectorReduce::make(ir::VectorReduce::Add, wide,
                                                                     lanes->lanes / terms)));
  });
}

// Merges the lanes of one point's partial results into its total.
Stmt merged_lanes(const Totals& totals, const Expr& point, Values parts) {
  Lets lets;
  for (int lanes = parts[0].type().lanes() / 2; lanes >= 1; lanes /= 2) {
    Values low, high;
    for (const Expr& part : parts) {
      const Expr known = lets("lanes", part);
      low.push_back(ir::Shuffle::make_slice(known, 0, 1, lanes));
      high.push_back(ir::Shuffle::make_slice(known, lanes, 1, lanes));
    }
    parts = totals.reducer.merged(low, high);
  }
  for (Expr& part : parts) part = lets("part", part);
  return lets.around(totals.merge(point, parts));
}

// Each lane reduces a share of the loop. Says how many of its first iterations that covers.
std::pair<Stmt, Expr> in_lanes(const Loop& loop, const Stmt& update, const Totals& totals,
                               Plan& plan) {
  constexpr int kStepsPerBlock = 256;
  const int terms = terms_per_sum(loop, update, totals, plan.target);
  const int native =
      plan.target.natural_vector_size(totals.types[0].with_bits(32)) * std::min(terms, 4);
  int vectors = plan.tuning.vectors > 0 ? plan.tuning.vectors : std::max(4 / totals.count(), 1);
  while ((vectors & (vectors - 1)) != 0) --vectors;
  while (vectors > 1 && ir::can_prove(loop.extent < 2 * vectors * native)) vectors /= 2;
  const int wide = native * vectors, sums = wide / terms;
  plan.note_loop(loop.name, "reduced along rows, in " + std::to_string(sums) + " partial results" +
                                (terms > 1 ? ", by dot-product instructions" : ""));

  const Totals partial = totals.renamed("lanes");
  const std::string lane = fresh("lane");
  const auto vector_at = [&](const Expr& first, int lanes) {
    const Stmt own = totals.moved(ir::substitute(loop.name, first + variable_of(lane), update),
                                  partial, [&](int i) { return i * wide + variable_of(lane); });
    return vector_of(own, lane, 0, lanes);
  };
  const auto dots = [&](const Stmt& vector) {
    return with_dot_products(vector, partial.buffers[0], terms);
  };

  // A block's partial sums have few terms, so they do not drift.
  const bool has_blocks = totals.types[0].is_float() && totals.reducer.is_sum();
  const Loop blocks{fresh("block"), has_blocks ? parts_for(loop.extent, wide * kStepsPerBlock) : 1};
  const Expr start = blocks.variable() * (wide * kStepsPerBlock);
  Lets lets;
  const Expr count =
      has_blocks ? lets("count", min(loop.extent - start, wide * kStepsPerBlock)) : loop.extent;
  const Expr step = variable_of(loop.name + ".vector");
  const Expr whole = count / native * native;
  const Stmt tail = dots(masked(vector_at(start + whole, native), native, count - whole,
                                plan.target, {partial.buffers.begin(), partial.buffers.end()}));
  const auto lanes_of = [&](int i) { return ir::Ramp::make(i * sums, 1, sums); };
  const Stmt block = in_order(
      {totals.for_each([&](int i, const Expr& point) {
         return partial.set(lanes_of(i), totals.reducer.start(totals.at(point)));
       }),
       serial_loop(loop.name + ".vector", 0, count / wide,
                   dots(vector_at(start + step * wide, wide))),
       vectors == 1
           ? Stmt()
           : serial_loop(loop.name + ".vector", 0, count % wide / native,
                         dots(vector_at(start + count / wide * wide + step * native, native))),
       tail.defined() ? when(whole < count, tail) : Stmt(),
       totals.for_each([&](int i, const Expr& point) {
         return merged_lanes(totals, point, partial.at(lanes_of(i)));
       })});
  constexpr int kFewestTerms = 6;
  const Expr is_long = loop.extent >= (tail.defined() ? kFewestTerms : native);
  return {
      when(
          is_long,
          Nest{{blocks}, lets.around(partial.allocated(sums * totals.count(), block))}.statement()),
      select(is_long, tail.defined() ? loop.extent : loop.extent / native * native, 0)};
}

Stmt row_in_vectors(const Loop& loop, const Stmt& update, const Totals& totals, Plan& plan) {
  const int period = period_of(update, loop.name);
  if (period > 1 && !totals.reducer.is_search()) {
    std::vector<Stmt> copies(period);
    for (int i = 0; i < period; ++i)
      copies[i] = ir::substitute(loop.name, loop.variable() * period + i, update);
    const Stmt one = ir::simplify(in_order(copies));
    const Expr done = loop.extent / period * period;
    if (period_of(one, loop.name) == 1) {
      return in_order({row_in_vectors({loop.name, loop.extent / period}, one, totals, plan),
                       Nest{{loop}, update}.part(0, done, loop.extent - done).statement()});
    }
  }
  Interior interior(loop, update);
  // A search must meet its terms in order, and so cannot come back for the first edge.
  if (totals.reducer.is_search())
    std::tie(interior.first, interior.end, interior.body) = std::tuple(0, loop.extent, update);
  Lets lets;
  const Expr first = lets("first", interior.first);
  const Nest inner =
      Nest{{loop}, interior.body}.part(0, first, lets("count", interior.end - first));
  const auto [vectors, done] = in_lanes(inner.loops[0], inner.body, totals, plan);
  return lets.around(in_order({vectors, interior.edges(first, done)}));
}

}  // namespace

Stmt reduced_in_vectors(const Nest& reduction, Plan& plan) {
  const Role& role = plan.role_of(reduction.loops[0].name);
  const std::optional<Totals> totals = Totals::of(reduction.body, role.reducer);
  if (role.kind != Role::kReduction || !totals || !loops_in(reduction.body).empty()) return {};
  Lets lets;
  const Nest joined = with_rows_joined(reduction, lets);
  Stmt result = row_in_vectors(joined.loops[0], joined.body, *totals, plan);
  for (size_t i = 1; i < joined.loops.size(); ++i) {
    result = summed_in_blocks(
        joined.loops[i], result, plan,
        [](const Loop& loop, const Stmt& body) { return Nest{{loop}, body}.statement(); });
  }
  return lets.around(result);
}

Stmt streamed(const Nest& nest, bool may_split, Plan& plan) {
  constexpr int kRowsTogether = 4;
  const Loop& columns = nest.loops[0];
  plan.note_loop(columns.name, "wide rows are read whole, into totals that stay in the cache");
  const auto in_groups = [&](const ir::For* op) -> Stmt {
    if (!plan.role_of(op->name).is_long || !loops_in(op->body).empty() ||
        plan.role_of(op->name).kind != Role::kReduction) {
      return op;
    }
    std::vector<Stmt> rows(kRowsTogether);
    for (int i = 0; i < kRowsTogether; ++i)
      rows[i] = ir::substitute(op->name, variable_of(op->name) * kRowsTogether + i, op->body);
    const Expr done = op->extent / kRowsTogether * kRowsTogether;
    return in_order(
        {with_bounds(op, 0, op->extent / kRowsTogether, in_order(rows)),
         Nest{{{op->name, op->extent}}, op->body}.part(0, done, op->extent - done).statement()});
  };
  const LowerNest one_part = [&](const Nest& reduction) {
    return replace_nodes<ir::For>(with_sums_in_blocks(reduction.statement(), plan), in_groups);
  };
  const Loop pieces{fresh("piece"), parts_for(columns.extent, kStreamedColumns)};
  const Expr first = pieces.variable() * kStreamedColumns;
  Lets lets;
  const Nest piece =
      nest.part(0, first, lets("width", min(columns.extent - first, kStreamedColumns)));
  const Stmt body = replace_outermost_loops(piece.body, [&](const ir::For* op) {
    const Nest reduction = nest_at(op, plan);
    const Stmt split =
        may_split ? split_over_threads(reduction, plan, one_part, piece.loops[0].extent) : Stmt();
    return split.defined() ? split : one_part(reduction);
  });
  Nest outer = nest;
  outer.loops[0] = pieces;
  outer.body = lets.around(sunk(body, columns.name, kStreamedColumns, [&](const Stmt& part) {
    return in_vectors(piece.loops[0], part, plan);
  }));
  return outer.statement();
}

}  // namespace autokernel::schedules::nests
