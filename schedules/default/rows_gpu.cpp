#include "schedules/default/flat_rows.h"
#include "schedules/default/gpu.h"

namespace autokernel::schedules::nests {
namespace {

// Enough to fill a large GPU.
constexpr int kManyThreads = 1 << 17;

// A thread holds so many steps of a short row in registers.
constexpr int kHeldSteps = 4;

std::optional<Totals> totals_of(const Nest& nest, const Plan& plan) {
  const Role& role = plan.role_of(nest.loops[0].name);
  std::optional<Totals> totals = Totals::of(nest.body, role.reducer);
  const auto is_wide = [](Halide::Type type) { return type.bits() > 32; };
  const bool fits = role.kind == Role::kReduction && totals &&
                    std::none_of(totals->types.begin(), totals->types.end(), is_wide);
  return fits ? totals : std::nullopt;
}

// Replaces the parts of a row's body that every thread reaches: loops that a team can share, and
// the other statements.
Stmt with_parts_replaced(const Stmt& body, const Plan& plan,
                         const std::function<Stmt(const Nest&)>& shared,
                         const std::function<Stmt(const Stmt&)>& other) {
  const auto within = [&](const Stmt& part) {
    return with_parts_replaced(part, plan, shared, other);
  };
  if (const auto* block = body.as<ir::Block>()) {
    const Stmt first = within(block->first);
    return in_order({first, within(block->rest)});
  }
  if (const auto* let = body.as<ir::LetStmt>())
    return ir::LetStmt::make(let->name, let->value, within(let->body));
  if (const auto* buffer = body.as<ir::Allocate>())
    return with_buffer(buffer->name, buffer->type, buffer->extents[0], within(buffer->body),
                       buffer->memory_type);
  const auto* loop = body.as<ir::For>();
  if (loop == nullptr) return other(body);
  const Nest nest = nest_at(loop, plan);
  if (totals_of(nest, plan)) return shared(nest);
  // Each thread has its own registers, so a loop that fills them cannot be shared.
  const Role& role = plan.role_of(loop->name);
  const bool fills_output = role.kind == Role::kAxis && plan.passes.count(role.func) > 0;
  return fills_output ? shared(nest) : other(body);
}

bool is_alike_in(const Nest& rows, const Expr& value) {
  return !uses_lets_of(value, rows.body) &&
         std::none_of(rows.loops.begin(), rows.loops.end(),
                      [&](const Loop& loop) { return ir::expr_uses_var(value, loop.name); });
}

// Starts all of a thread's loads at once, and each only once, so that it waits for memory once.
class EarlyLoads {
 public:
  explicit EarlyLoads(const Stmt& row) : row_(row), written_(buffers_written(row)) {}

  Stmt taken_from(const Stmt& step) {
    const std::set<std::string> own = buffers_allocated(step);
    return replace_nodes<ir::Load>(step, [&](const ir::Load* op) -> Expr {
      if (reads_any(op, written_) || reads_any(op, own) || uses_lets_of(op, step) ||
          uses_lets_of(op, row_))
        return op;
      const Expr load = ir::simplify(Expr(op));
      if (names_.count(load) == 0) names_[load] = lets_("loaded", load);
      return names_[load];
    });
  }

  Stmt around(const Stmt& body) const { return lets_.around(body); }

 private:
  Stmt row_;
  std::set<std::string> written_;
  std::map<Expr, Expr, ir::IRDeepCompare> names_;
  Lets lets_;
};

// The kernels for rows that are each cut into `parts` blocks. With one part, there is one kernel.
class RowKernels {
 public:
  RowKernels(const Nest& rows, bool along, const WideAccess* wide, Plan& plan)
      : rows_(rows),
        axis_(along ? 0 : 1),
        wide_(wide),
        plan_(plan),
        most_threads_(is_cuda(plan) ? std::min(2 * group_size(plan), 1024) : group_size(plan)) {
    Expr longest = 1.0F;
    for (const Nest& nest : shared_loops(rows.body, plan)) {
      longest =
          max(longest, work_of(Nest{nest.loops, set_element("step", 0, 0)}.statement(), rows));
      if (const auto totals = totals_of(nest, plan)) reductions_.push_back(*totals);
      func_ = plan.role_of(nest.loops[0].name).func;
      has_points_ |= !totals_of(nest, plan);
    }
    const Expr steps = Halide::cast<int>(min(longest, 1e9F)) / (wide != nullptr ? wide->lanes : 1);
    count_ = lets_("rows", count_of(rows.loops));
    const Expr filling = power_of_two_from(kManyThreads / max(count_, 1));
    if (along) {
      lanes_ = lets_("lanes", min(power_of_two_from(parts_for(steps, kHeldSteps)), most_threads_));
    } else {
      const Expr narrowest = min(power_of_two_from(count_), std::min(32, most_threads_));
      lanes_ = lets_("lanes",
                     min(min(power_of_two_from(steps / 4), filling), most_threads_ / narrowest));
    }
    slots_ =
        lets_("slots", max(group_size(plan) / lanes_,
                           along ? 1 : min(power_of_two_from(count_), most_threads_ / lanes_)));
    if (!along) slots_ = lets_("slots", min(slots_, max(32, group_size(plan) / lanes_)));
    parts_ = lets_("parts", max(min(filling / lanes_, power_of_two_from(steps / lanes_ / 4)), 1));
    // More kernels pay only where one would leave most of the GPU idle for long.
    is_split_ = parts_ >= 4 && steps / lanes_ >= 24;
  }

  Stmt all() {
    Stmt whole = kernel(1, reductions_.size());
    if (const Expr is_short = rows_are_short(); is_short.defined()) {
      plan_.note(func_, "short rows are read once, into registers");
      whole = when(is_short, kernel(1, reductions_.size(), true), whole);
    }
    if (plan_.has_open_strides || reductions_.empty()) return lets_.around(whole);
    plan_.note(func_, "split over several blocks where rows are few and long");
    std::vector<Stmt> kernels;
    for (size_t i = 0; i <= reductions_.size(); ++i) kernels.push_back(kernel(parts_, i));
    return lets_.around(
        when(is_split_,
             with_device_words(words_, first_word(reductions_.size()), in_order(kernels), plan_),
             whole));
  }

 private:
  // Undefined unless each loop is a plain walk along the whole row.
  Expr rows_are_short() const {
    Expr is_short = ir::const_true();
    for (const Nest& nest : shared_loops(rows_.body, plan_)) {
      bool is_plain = axis_ == 0 && !plan_.has_open_strides && nest.loops.size() == 1 &&
                      loops_in(nest.body).empty() && is_alike_in(rows_, nest.loops[0].extent);
      for_each_node<ir::IfThenElse>(nest.body, [&](const auto*) { is_plain = false; });
      if (!is_plain) return {};
      const Expr extent = nest.loops[0].extent;
      is_short = is_short && extent > 0 &&
                 extent <= lanes_ * kHeldSteps * (wide_ != nullptr ? wide_->lanes : 1);
    }
    return is_short;
  }

  // Past the row's end, a step loads the last one's values, and does nothing with them.
  static Stmt held(const Nest& nest, const Expr& lane, const Expr& lanes, EarlyLoads& loads) {
    const Loop& loop = nest.loops[0];
    std::vector<Stmt> steps(kHeldSteps);
    for (int i = 0; i < kHeldSteps; ++i) {
      const Expr place = lane + i * lanes;
      steps[i] =
          when(place < loop.extent,
               loads.taken_from(ir::substitute(loop.name, min(place, loop.extent - 1), nest.body)));
    }
    return in_order(steps);
  }

  // Where a reduction's parts start in the temporary.
  Expr first_word(size_t reduction) const {
    int values = 0;
    for (size_t i = 0; i < reduction; ++i)
      values += reductions_[i].count() * static_cast<int>(reductions_[i].buffers.size());
    return values * count_ * parts_;
  }

  // Lane `lane` of `lanes` takes every so many points of the nest's first two loops.
  static Stmt strided(const Nest& nest, const Expr& lane, const Expr& lanes, int together) {
    Lets lets;
    const bool has_two = nest.loops.size() > 1;
    const Expr across =
        has_two ? lets("across", min(power_of_two_from(nest.loops[0].extent), lanes)) : lanes;
    const Expr firsts[] = {has_two ? lane & (across - 1) : lane, lane >> log2_of(across)};
    const Expr strides[] = {across, lanes >> log2_of(across)};
    Stmt body = nest.body;
    for (size_t i = 0; i < nest.loops.size(); ++i) {
      const Loop& loop = nest.loops[i];
      if (i > 1) {
        body = Nest{{loop}, body}.statement();
        continue;
      }
      const Expr first = lets("first", firsts[i]), stride = lets("stride", strides[i]);
      const Expr count = lets("count", max(((loop.extent - 1 - first) >> log2_of(stride)) + 1, 0));
      const auto at = [&](const Expr& step) {
        return ir::substitute(loop.name, first + step * stride, body);
      };
      const int copies = i == 0 && loops_in(body).empty() ? together : 1;
      std::vector<Stmt> group(copies);
      for (int copy = 0; copy < copies; ++copy) group[copy] = at(loop.variable() * copies + copy);
      body = in_order({serial_loop(loop.name, 0, count / copies, in_order(group)),
                       copies == 1 ? Stmt()
                                   : serial_loop(loop.name, 0, count % copies,
                                                 at(count / copies * copies + loop.variable()))});
    }
    return lets.around(body);
  }

  // Merges the parts of the reductions before `last`, and computes a part of that one. After the
  // last of all, it computes the output.
  Stmt kernel(const Expr& parts, size_t last, bool is_short = false) const {
    const bool is_whole = ir::is_const_one(parts), is_final = last == reductions_.size();
    Kernel kernel(plan_, func_);
    kernel.threads[axis_] = lanes_;
    kernel.threads[1 - axis_] = slots_;
    kernel.blocks[0] = parts_for(count_, slots_);
    kernel.blocks[1] = is_final && !has_points_ ? 1 : parts;
    const Team team{kernel, plan_, axis_, most_threads_};
    const Expr wanted = kernel.block(0) * slots_ + kernel.thread(1 - axis_);
    const Expr row = min(wanted, count_ - 1), lane = kernel.thread(axis_);
    const Expr is_first = wanted < count_ && lane == 0;
    EarlyLoads loads(rows_.body);
    const auto share = [&](Nest nest) {
      Lets reciprocals;
      if (nest.loops.size() == 1 && is_short)
        nest.body = with_reciprocals(nest.body, nest.loops[0].name, reciprocals);
      if (wide_ != nullptr) nest = wide_->widened(nest, plan_);
      return reciprocals.around(
          is_short ? held(nest, lane, lanes_, loads)
                   : strided(nest, kernel.block(1) * lanes_ + lane, lanes_ * parts, 4));
    };
    size_t next = 0;
    const auto shared = [&](const Nest& nest) -> Stmt {
      const std::optional<Totals> totals = totals_of(nest, plan_);
      if (!totals) return is_final ? when(wanted < count_, share(nest)) : in_order({});
      const size_t which = next++;
      if (which > last) return in_order({});
      const auto word = [&](int point, size_t value, const Expr& part) {
        const int slot = point * static_cast<int>(totals->buffers.size()) + static_cast<int>(value);
        return first_word(which) + (slot * parts + part) * count_ + row;
      };
      const Loop each_part{fresh("part"), parts};
      const Stmt merge_part = totals->for_each([&](int point, const Expr& index) {
        Values values;
        for (size_t i = 0; i < totals->types.size(); ++i)
          values.push_back(
              from_word(totals->types[i],
                        element(words_, Halide::UInt(32), word(point, i, each_part.variable()))));
        return totals->merge(index, values);
      });
      const bool computes = is_whole || which == last;
      const Stmt own = computes ? share(nest) : strided({{each_part}, merge_part}, lane, lanes_, 4);
      return totals->apart(in_order({own, team.merge(*totals)}), [&](int point, const Expr& index,
                                                                     const Values& part) {
        if (is_whole || !computes) return totals->merge(index, part);
        std::vector<Stmt> stores;
        stores.reserve(part.size());
        for (size_t i = 0; i < part.size(); ++i)
          stores.push_back(set_element(words_, word(point, i, kernel.block(1)), as_word(part[i])));
        return when(is_first, in_order(stores));
      });
    };
    const std::set<std::string> registers = buffers_allocated(rows_.body);
    const auto other = [&](const Stmt& part) {
      return replace_nodes<ir::Store>(part, [&](const ir::Store* op) -> Stmt {
        if (registers.count(op->name) > 0) return op;
        return is_final ? when(is_first && kernel.block(1) == 0, op) : in_order({});
      });
    };
    const Stmt body = with_parts_replaced(rows_.body, plan_, shared, other);
    return kernel.launch(at_point(rows_.loops, row, loads.around(body)));
  }

  const Nest& rows_;
  int axis_;
  const WideAccess* wide_;
  Plan& plan_;
  int most_threads_;
  std::vector<Totals> reductions_;
  std::string func_, words_ = fresh("parts");
  bool has_points_ = false;
  Lets lets_;
  Expr count_, lanes_, slots_, parts_, is_split_;
};

}  // namespace

std::vector<Nest> shared_loops(const Stmt& body, const Plan& plan) {
  std::vector<Nest> nests;
  with_parts_replaced(
      body, plan, [&](const Nest& nest) { return nests.emplace_back(nest).body; },
      [](const Stmt& part) { return part; });
  return nests;
}

Stmt team_for_each_row(const Nest& rows, bool along, Plan& plan) {
  Expr is_flat = ir::const_true();
  const auto joined = [&](Nest nest) {
    for (; along && !plan.has_open_strides && nest.loops.size() > 1; nest = nest.without(1)) {
      const Expr flatness = flatness_of(nest.loops[0], nest.loops[1], nest.body);
      const bool is_alike = flatness.defined() && is_alike_in(rows, flatness);
      if (!is_alike) break;
      is_flat = is_flat && flatness && nest.loops[1].extent > 0;
      nest.loops[0].extent *= nest.loops[1].extent;
      nest.body = ir::substitute(nest.loops[1].name, 0, nest.body);
    }
    return nest.statement();
  };
  const Nest flat{rows.loops, with_parts_replaced(rows.body, plan, joined,
                                                  [](const Stmt& part) { return part; })};
  if (!ir::is_const_one(is_flat))
    return when(is_flat, team_for_each_row(flat, along, plan),
                RowKernels(rows, along, nullptr, plan).all());

  const std::vector<Nest> nests = shared_loops(rows.body, plan);
  bool is_even = true;
  for (const Nest& nest : nests) {
    plan.note_loop(nest.loops[0].name,
                   along ? "a team of neighbouring threads shares each row"
                         : "a block takes neighbouring points, and its threads share their terms");
    is_even &= is_alike_in(rows, nest.loops[0].extent);
    for (const Touch& touch : touches_of(nest.body))
      is_even &= !uses_lets_of(touch.index, rows.body);
  }
  Stmt narrow = RowKernels(rows, along, nullptr, plan).all();
  const std::optional<WideAccess> wide =
      along && is_even ? WideAccess::of(nests, plan) : std::nullopt;
  if (!wide) return narrow;
  plan.note_loop(nests[0].loops[0].name, "accesses of 16 bytes where rows are aligned");
  return when(wide->applies, RowKernels(rows, along, &*wide, plan).all(), narrow);
}

}  // namespace autokernel::schedules::nests
