#include "schedules/default/cpu.h"
#include "schedules/default/flat_rows.h"
#include "schedules/default/interior.h"
#include "schedules/passes/prefetch.h"

namespace autokernel::schedules::nests {
namespace {

bool may_compute_twice(const Stmt& body, const Plan& plan) {
  const std::vector<Touch> touches = touches_of(body);
  const std::set<std::string> written = buffers_written(body);
  return !plan.is_elementwise && !plan.tuning.runs_in_place &&
         std::none_of(touches.begin(), touches.end(), [&](const Touch& touch) {
           return !touch.is_store && written.count(touch.buffer) > 0;
         });
}

// Of a stencil's rows, only the last is not in the cache yet. Undefined if it reads no input.
Stmt prefetch_for_stencil(const Stmt& body, const std::string& variable, const Expr& at) {
  constexpr int kBytesAhead = 4096;
  std::optional<Touch> last;
  for (const Touch& touch : touches_of(body)) {
    if (touch.is_store || !touch.parameter.defined() || touch.depth > 0 ||
        reads_memory(touch.index) || touch.stride(variable) != Touch::kDense ||
        (last && last->buffer != touch.buffer)) {
      continue;
    }
    const Expr start = ir::substitute(variable, 0, touch.index);
    const Expr furthest = last ? max(last->index, start) : start;
    last.emplace(touch).index = furthest;
  }
  return last ? prefetch(last->buffer, last->type, last->index + at,
                         kBytesAhead / last->type.bytes())
              : Stmt();
}

// Covers as many of the loop's first iterations as vectors can, and says how many. Where it may,
// the second vector overlaps the first, so that the rest keep the alignment of the row.
std::pair<Stmt, Expr> whole_vectors(const Loop& loop, const Stmt& body, const Expr& offset,
                                    Plan& plan) {
  constexpr int kLongRow = 16;  // In vectors.
  const bool reduces = !loops_in(body).empty();
  const int native = lanes_for(body, plan.target);
  const int usual = reduces ? 4 : 1;
  const int lanes = native * (plan.tuning.vectors > 0 ? plan.tuning.vectors : usual);
  plan.note_loop(loop.name, std::to_string(lanes) + " points at a time, in vectors");
  const Expr count = loop.extent;
  const std::string name = loop.name + ".vector";
  const bool may_overlap = may_compute_twice(body, plan) && period_of(body, loop.name) == 1;
  const bool is_skewed = may_overlap && !ir::is_const_zero(offset);
  const Expr skew = is_skewed ? select(count >= kLongRow * lanes, offset % native, 0) : 0;
  const Expr all = (count + skew) / lanes,
             whole = is_skewed ? all * lanes - skew : count / lanes * lanes;
  const Stmt tail =
      masked(vector_of(body, loop.name, whole, lanes), lanes, count - whole, plan.target);
  const auto vectors = [&](const Expr& how_many, int width, const Expr& first) {
    Lets lets;
    const bool is_aligned = first.as<ir::Mul>() != nullptr;
    const Stmt vector = vector_of(body, loop.name, is_aligned ? first : lets("at", first), width);
    const Stmt ask = is_skewed ? prefetch_for_stencil(body, loop.name, first) : Stmt();
    return serial_loop(name, 0, how_many, lets.around(in_order({ask, vector})));
  };
  const Expr at = variable_of(name);
  const auto start = [&](int width) { return is_skewed ? max(at * width - skew, 0) : at * width; };
  if (tail.defined())
    return {in_order({vectors(all, lanes, start(lanes)), when(whole < count, tail)}), count};
  if (!may_overlap) {
    const Stmt narrow =
        lanes > native ? vectors((count - whole) / native, native, whole + at * native) : Stmt();
    return {in_order({vectors(count / lanes, lanes, at * lanes), narrow}), count / native * native};
  }
  const auto overlapping = [&](int width) {
    return vectors(parts_for(count + skew, width), width, min(start(width), count - width));
  };
  const Stmt narrow = lanes > native ? when(count >= native, overlapping(native)) : Stmt();
  return {when(count >= lanes, overlapping(lanes), narrow), select(count >= native, count, 0)};
}

}  // namespace

bool vectors_pay(const Stmt& body, const std::string& variable) {
  constexpr int kOperationsPerGather = 2;
  int gathers = 0;
  for (const Touch& touch : hottest_touches(body))
    gathers += touch.stride(variable) >= Touch::kFar ? 1 : 0;
  return gathers == 0 || operations_in(body) >= kOperationsPerGather * gathers;
}

int lanes_for(const Stmt& body, const Halide::Target& target) {
  int narrowest = 4, widest = 1;
  for (const Touch& touch : touches_of(body)) narrowest = std::min(narrowest, touch.type.bytes());
  for_each_node<ir::Cast>(body,
                          [&](const auto* op) { widest = std::max(widest, op->type.bytes()); });
  const int bytes = 4 * target.natural_vector_size<float>();
  return bytes / std::max(narrowest, std::min(widest, 4) / 2);
}

Stmt vector_of(const Stmt& body, const std::string& variable, const Expr& first, int lanes) {
  const std::string lane = fresh("lane");
  const Stmt loop = ir::For::make(lane, 0, lanes, ir::ForType::Vectorized, Halide::Partition::Never,
                                  Halide::DeviceAPI::None,
                                  ir::substitute(variable, first + variable_of(lane), body));
  return ir::simplify(ir::vectorize_loops(ir::simplify(loop), {}));
}

Stmt masked(const Stmt& vector, int lanes, const Expr& count, const Halide::Target& target,
            const std::set<std::string>& kept) {
  bool fits = target.has_feature(Halide::Target::AVX512);
  // Halide takes what it cannot vectorise lane by lane, in a loop.
  for (const ir::For* loop : loops_in(vector)) fits &= !ir::starts_with(loop->name, "lane");
  if (!fits) return {};
  const std::set<std::string> own = buffers_allocated(vector);
  const Expr mask = ir::Ramp::make(0, 1, lanes) < ir::Broadcast::make(count, lanes);
  const auto needs_mask = [&](const auto* op) {
    const auto* ramp = op->index.template as<ir::Ramp>();
    const bool is_dense = ramp != nullptr && ramp->lanes == lanes && ir::is_const_one(ramp->stride);
    fits &= is_dense || op->index.type().is_scalar();
    return is_dense && own.count(op->name) == 0;
  };
  Stmt result = replace_nodes<ir::Load>(vector, [&](const ir::Load* op) -> Expr {
    if (!needs_mask(op) || kept.count(op->name) > 0) return op;
    return ir::Load::make(op->type, op->name, op->index, op->image, op->param,
                          op->predicate && mask, op->alignment);
  });
  result = replace_nodes<ir::Store>(result, [&](const ir::Store* op) -> Stmt {
    fits &= op->index.type().is_vector() || own.count(op->name) > 0;
    if (!needs_mask(op)) return op;
    const bool is_kept = kept.count(op->name) > 0;
    const Expr old = element(op->name, op->value.type(), op->index);
    return ir::Store::make(op->name, is_kept ? select(mask, op->value, old) : op->value, op->index,
                           op->param, is_kept ? op->predicate : op->predicate && mask,
                           op->alignment);
  });
  // Scalar loads that a shuffle joins, as for x / 8, may belong to lanes that are off.
  for_each_node<ir::Shuffle>(result, [&](const ir::Shuffle*) { fits = false; });
  return fits ? result : Stmt();
}

int period_of(const Stmt& body, const std::string& variable) {
  int period = 1;
  const auto notice = [&](const auto* op) {
    const int64_t divisor = ir::as_const_int(op->b).value_or(0);
    if (op->type != Halide::Int(32) || (divisor != 2 && divisor != 4)) return;
    const Expr slope = slope_of(op->a, variable);
    if (slope.defined() && ir::is_const_one(slope))
      period = std::max(period, static_cast<int>(divisor));
  };
  for_each_node<ir::Div>(body, notice);
  for_each_node<ir::Mod>(body, notice);
  return period;
}

Stmt in_vectors(const Loop& loop, const Stmt& body, Plan& plan, const Expr& offset) {
  const int period = period_of(body, loop.name);
  if (period > 1) {
    // Each place in the period gets code of its own, in which the divisions are gone.
    const Loop periods{loop.name, loop.extent / period};
    const Stmt one = jammed(body, loop.name, period,
                            [&](const Expr& i) { return loop.variable() * period + i; });
    if (period_of(one, loop.name) == 1) {
      const Expr done = periods.extent * period;
      return in_order({in_vectors(periods, one, plan),
                       Nest{{loop}, body}.part(0, done, loop.extent - done).statement()});
    }
  }
  const Interior interior(loop, body);
  if (!vectors_pay(interior.body, loop.name)) return Nest{{loop}, body}.statement();
  if (interior.has_edges) plan.note_loop(loop.name, "boundary conditions only at the edges");
  Lets lets;
  const Expr first = lets("first", interior.first);
  const Nest inner =
      Nest{{loop}, interior.body}.part(0, first, lets("count", interior.end - first));
  Lets reciprocals;
  auto [vectors, done] =
      whole_vectors(inner.loops[0], with_reciprocals(inner.body, loop.name, reciprocals),
                    interior.has_edges ? offset + first : offset, plan);
  vectors = when(inner.loops[0].extent > 0, reciprocals.around(vectors));
  const bool is_all = !interior.has_edges && done.same_as(inner.loops[0].extent);
  return lets.around(in_order({vectors, is_all ? Stmt() : interior.edges(first, done)}));
}

Stmt with_whole_packs(const Stmt& statement) {
  return replace_nodes<ir::Call>(statement, [](const ir::Call* op) -> Expr {
    if (!op->is_intrinsic(ir::Call::saturating_cast)) return op;
    const Halide::Type from = op->args[0].type(), to = op->type;
    if (!from.is_int() || from.bits() > 32 || from.bits() != 2 * to.bits() || to.is_float() ||
        to.lanes() * to.bits() % 512 != 0) {
      return op;
    }
    const auto bound = [&](const Expr& limit) { return ir::simplify(cast(from, limit)); };
    const Expr within = ir::Min::make(ir::Max::make(op->args[0], bound(to.min())), bound(to.max()));
    return ir::Cast::make(to, ir::Reinterpret::make(from.with_code(Halide::Type::UInt), within));
  });
}

Stmt in_flat_vectors(const Nest& nest, Plan& plan) {
  if (nest.loops.size() < 2) return {};
  const Loop &columns = nest.loops[0], &rows = nest.loops[1];
  const Interior interior(rows, nest.body);
  const Expr is_flat = flatness_of(columns, rows, interior.body);
  if (!is_flat.defined()) return {};
  plan.note_loop(columns.name,
                 "rows that follow one another, as a pixel's channels do, run as one");
  Lets lets;
  const Expr flat = lets("is_flat", is_flat), first = lets("first", interior.first);
  const Expr count = lets("count", interior.end - first);
  const Nest inner =
      Nest{{columns, rows}, interior.body}.part(1, first, select(flat, min(count, 1), count));
  const Loop run{columns.name, lets("run", columns.extent * select(flat, count, 1))};
  std::vector<Stmt> parts{
      Nest{{inner.loops[1]},
           in_vectors(run, inner.body, plan, interior.has_edges ? first * columns.extent : 0)}
          .statement()};
  if (interior.has_edges) {
    plan.note_loop(columns.name, "boundary conditions only at the edges");
    const Stmt edges = interior.edges(first, count);
    const auto* loop = edges.as<ir::For>();
    const bool is_short = ir::is_const(columns.extent) && ir::can_prove(columns.extent <= 4);
    parts.push_back(with_bounds(loop, 0, loop->extent,
                                is_short ? Nest{{columns}, loop->body}.statement()
                                         : in_vectors(columns, loop->body, plan)));
  }
  return Nest{{nest.loops.begin() + 2, nest.loops.end()}, lets.around(in_order(parts))}.statement();
}

}  // namespace autokernel::schedules::nests
