#include "schedules/default/cpu.h"
#include "schedules/default/recurrence.h"

namespace autokernel::schedules::nests {
namespace {

// How a scan's value takes in one that lies some points before it.
struct Joining {
  std::function<Expr(const Expr& earlier, int distance, const Expr& later)> join;
  std::function<Expr(const Expr&)> nothing;  // What joins to that value without changing it.
  std::function<Expr(const Expr& earlier, const Expr& lanes)> join_each;  // Lane 0 follows it.
};

Joining joining_by(const Reducer& reducer) {
  const auto join = [reducer](const Expr& a, const Expr& b) { return reducer.merged({a}, {b})[0]; };
  return {[=](const Expr& earlier, int, const Expr& later) { return join(earlier, later); },
          [=](const Expr& value) { return reducer.start({value})[0]; },
          [=](const Expr& earlier, const Expr& lanes) {
            return join(ir::Broadcast::make(earlier, lanes.type().lanes()), lanes);
          }};
}

Joining joining_with(const Expr& decay, int lanes, Lets& lets) {
  Values powers{lets("decay", decay)};
  while (static_cast<int>(powers.size()) < lanes)
    powers.push_back(lets("decay", powers.back() * powers[0]));
  const Expr all = ir::Shuffle::make_concat(powers);
  return {[=](const Expr& earlier, int distance, const Expr& later) {
            return earlier * powers[distance - 1] + later;
          },
          [](const Expr& value) { return ir::make_zero(value.type()); },
          [=](const Expr& earlier, const Expr& later) { return all * earlier + later; }};
}

// Each lane joined with all those before it, in a few shifts.
Expr prefixes_of(Expr terms, const Joining& how, Lets& lets) {
  const int lanes = terms.type().lanes();
  for (int distance = 1; distance < lanes; distance *= 2) {
    terms = lets("terms", terms);
    std::vector<int> shifted(lanes);
    for (int i = 0; i < lanes; ++i) shifted[i] = (i + lanes - distance) % lanes;
    // Shifting zeros in would become vexpand, which on AMD waits for its last result.
    terms = select(ir::Ramp::make(0, 1, lanes) < distance, terms,
                   how.join(ir::Shuffle::make({terms}, shifted), distance, terms));
  }
  return lets("prefixes", terms);
}

Stmt in_prefixes(const Recurrence& it, const Joining& how, int lanes) {
  const Loop& loop = it.loop;
  const Halide::Type type = it.formula.type();
  const std::string last = fresh("last"), terms = fresh("terms");
  const Expr carried = element(last, type, 0), all_lanes = ir::Ramp::make(0, 1, lanes);
  const Loop vectors{loop.name + ".vector", loop.extent / lanes};
  const Expr first = vectors.variable() * lanes, lane = loop.variable() - first;
  Lets lets;
  const Expr prefixes = prefixes_of(element(terms, type, all_lanes), how, lets);
  const Expr whole = ir::Shuffle::make_extract_element(prefixes, lanes - 1);
  const Stmt step = in_order(
      {vector_of(set_element(terms, lane, it.value_after(how.nothing(carried))), loop.name, first,
                 lanes),
       lets.around(in_order({set_element(terms, all_lanes, how.join_each(carried, prefixes)),
                             set_element(last, 0, how.join(carried, lanes, whole))})),
       vector_of(it.store(element(terms, type, lane)), loop.name, first, lanes)});
  Stmt result = in_order({set_element(last, 0, it.start()), Nest{{vectors}, step}.statement()});
  result = with_buffer(last, type, 1, result, Halide::MemoryType::Register);
  result = with_buffer(terms, type, lanes, result, Halide::MemoryType::Register);
  const Expr done = vectors.extent * lanes;
  return in_order({when(done > 0, result),
                   Nest{{loop}, it.original}.part(0, done, loop.extent - done).statement()});
}

std::optional<Recurrence> recurrence_of(const Loop& loop, const Stmt& body, const Plan& plan) {
  return plan.role_of(loop.name).kind == Role::kScan ? Recurrence::of(loop, body) : std::nullopt;
}

}  // namespace

bool scans_in_vectors(const Loop& loop, const Stmt& body, const Plan& plan) {
  const std::optional<Recurrence> it = recurrence_of(loop, body, plan);
  if (!it || plan.has_open_strides) return false;
  const std::optional<Reducer>& reducer = plan.role_of(loop.name).reducer;
  const std::vector<Touch> touches = touches_of(body);
  const bool is_linear =
      it->decay().defined() &&
      !reads_any(it->value_after(ir::make_zero(it->formula.type())), buffers_written(body)) &&
      !plan.target.has_feature(Halide::Target::StrictFloat);
  return ((reducer && !reducer->is_search()) || is_linear) &&
         std::all_of(touches.begin(), touches.end(),
                     [&](const Touch& touch) { return touch.stride(loop.name) <= Touch::kNear; });
}

Stmt scanned(const Nest& scan, Plan& plan) {
  const Loop& loop = scan.loops[0];
  const std::optional<Recurrence> it = recurrence_of(loop, scan.body, plan);
  if (!it) return {};
  if (!scans_in_vectors(loop, scan.body, plan)) {
    plan.note_loop(loop.name, "a scan, with the last value in a register");
    return it->in_register();
  }
  const int lanes = plan.target.natural_vector_size(it->formula.type().with_bits(32));
  plan.note_loop(loop.name, "a scan of " + std::to_string(lanes) + " points at a time, in vectors");
  if (const auto& reducer = plan.role_of(loop.name).reducer)
    return in_prefixes(*it, joining_by(*reducer), lanes);
  // A larger factor's powers could overflow where the values do not.
  Lets lets;
  const Stmt vectors = in_prefixes(*it, joining_with(it->decay(), lanes, lets), lanes);
  return when(loop.extent > 0,
              when(abs(it->decay()) <= 1, lets.around(vectors), it->in_register()));
}

}  // namespace autokernel::schedules::nests
