#include "schedules/passes/long_sums.h"

#include <map>
#include <set>

#include "schedules/ieee.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kCarryPass = "carry_long_sums";

// Some elements of a buffer.
struct Place {
  Expr load() const {
    return ir::Load::make(type, buffer, index, {}, {}, ir::const_true(type.lanes()), {});
  }

  Stmt store(const Expr& value) const {
    return ir::Store::make(buffer, value, index, {}, ir::const_true(type.lanes()), {});
  }

  std::string buffer;
  Expr index;
  Halide::Type type;
};

Stmt clear(const Place& /*sum*/, const Place& total) {
  return total.store(ir::make_zero(total.type));
}

Stmt carry(const Place& sum, const Place& total) {
  const auto named = [&](const char* name) {
    return ir::Variable::make(sum.type, ir::unique_name(name));
  };
  const auto let = [](const Expr& variable, const Expr& value, const Stmt& body) {
    return ir::LetStmt::make(variable.as<ir::Variable>()->name, value, body);
  };
  const Expr next = named("next_total"), rest = named("rest");
  const Halide::Type bits = Halide::Int(32, sum.type.lanes());
  const Expr rest_bits = reinterpret(bits, rest);
  const Expr is_finite = (rest_bits & ir::make_const(bits, INT32_MAX)) < kInfinityBits;
  const Expr kept = reinterpret(sum.type, select(is_finite, rest_bits, ir::make_zero(bits)));
  return let(next, ieee::add(total.load(), sum.load()),
             let(rest, ieee::sub(sum.load(), ieee::sub(next, total.load())),
                 ir::Block::make(total.store(next), sum.store(kept))));
}

Stmt finish(const Place& sum, const Place& total) {
  return sum.store(ieee::add(total.load(), sum.load()));
}

// A total for each sum that a loop adds to.
class Totals {
 public:
  Totals(const ir::For* loop, const LongSums& options,
         const std::map<std::string, const ir::Allocate*>& allocations)
      : options_(options), name_(ir::unique_name("carried")) {
    std::set<std::string> temporaries;
    for_each_node<ir::Allocate>(loop->body,
                                [&](const ir::Allocate* op) { temporaries.insert(op->name); });
    ir::Scope<> changing;
    for_each_node<ir::For>(Stmt(loop), [&](const ir::For* each) { changing.push(each->name); });

    std::set<Expr, ir::IRDeepCompare> seen;
    for (const Access& access : accesses_in(loop->body)) {
      // Lowering and the register passes add to a buffer's name on both sides.
      if (!access.is_store || access.buffer.find(options.accumulator) == std::string::npos ||
          temporaries.count(access.buffer) > 0)
        continue;
      if (access.type.element_of() != Halide::Float(32) ||
          (!fixed_.empty() && fixed_[0].buffer != access.buffer))
        stop(kCarryPass, loop->name + " must add to one buffer of floats");
      const Place sum{access.buffer, ir::simplify(access.index), access.type};
      if (seen.insert(sum.index).second) fixed_.push_back(sum);
      if (!ir::expr_uses_vars(sum.index, changing)) continue;
      if (allocations.count(sum.buffer) == 0) stop(kCarryPass, sum.buffer + " is no temporary");
      whole_ = allocations.at(sum.buffer);
    }
    if (fixed_.empty()) stop(kCarryPass, loop->name + " does not add to " + options.accumulator);
  }

  Stmt for_each(Stmt (*step)(const Place& sum, const Place& total)) const {
    std::vector<Stmt> steps;
    if (whole_ == nullptr) {
      int first = 0;
      for (const Place& sum : fixed_) {
        steps.push_back(step(sum, {name_, vector_at(first, sum.type.lanes()), sum.type}));
        first += sum.type.lanes();
      }
      return ir::Block::make(steps);
    }
    const auto run = [&](const Expr& first, const Expr& count, int lanes) {
      const std::string loop = ir::unique_name("carried_element");
      const Expr index = vector_at(first + variable_of(loop) * lanes, lanes);
      const Halide::Type type = Halide::Float(32, lanes);
      return serial_loop(loop, 0, count, step({whole_->name, index, type}, {name_, index, type}));
    };
    const int lanes = options_.lanes;
    return ir::simplify(ir::Block::make(run(0, size() / lanes, lanes),
                                        run(size() / lanes * lanes, size() % lanes, 1)));
  }

  Stmt allocated_around(const Stmt& body) const {
    if (whole_ == nullptr) {
      int size = 0;
      for (const Place& sum : fixed_) size += sum.type.lanes();
      return with_registers(name_, Halide::Float(32, size), body);
    }
    const Expr needed = ir::is_const(size()) ? size() : select(options_.when, size(), 0);
    return ir::Allocate::make(name_, Halide::Float(32), Halide::MemoryType::Auto, {needed},
                              ir::const_true(), ir::Block::make(body, ir::Free::make(name_)));
  }

 private:
  static Expr vector_at(const Expr& first, int lanes) {
    return lanes == 1 ? first : ir::Ramp::make(first, 1, lanes);
  }

  Expr size() const {
    Expr elements = 1;
    for (const Expr& extent : whole_->extents) elements *= extent;
    return ir::simplify(elements);
  }

  const LongSums& options_;
  std::string name_;
  std::vector<Place> fixed_;
  const ir::Allocate* whole_ = nullptr;  // Set if the sums' places move within the loop.
};

class Carrier : public ir::IRMutator {
 public:
  explicit Carrier(const LongSums& options) : options_(options) {}

  bool found() const { return found_; }

 private:
  using IRMutator::visit;

  Stmt visit(const ir::Allocate* op) override {
    allocations_[op->name] = op;
    return IRMutator::visit(op);
  }

  Stmt visit(const ir::For* loop) override {
    if (!is_loop_over(loop, options_.outer)) return IRMutator::visit(loop);
    found_ = true;
    const Stmt carried = with_carries(loop);
    return options_.versioned ? ir::IfThenElse::make(options_.when, carried, loop) : carried;
  }

  Stmt with_carries(const ir::For* loop) const {
    const Totals totals(loop, options_, allocations_);
    const std::string state = ir::unique_name("carry_state");
    const Place terms{state, 0, Halide::Int(32)}, has_carried{state, 1, Halide::Int(32)};
    const Stmt carry_all =
        ir::Block::make({ir::IfThenElse::make(has_carried.load() == 0, totals.for_each(clear)),
                         totals.for_each(carry), terms.store(0), has_carried.store(1)});
    const Expr is_due = terms.load() == options_.period;
    const Stmt count = ir::Block::make(
        ir::IfThenElse::make(options_.versioned ? is_due : is_due && options_.when, carry_all),
        terms.store(terms.load() + 1));
    const Stmt counted = replace_loops(loop, kCarryPass, options_.inner, [&](const ir::For* inner) {
      return with_bounds(inner, inner->min, inner->extent, ir::Block::make(count, inner->body));
    });
    return totals.allocated_around(with_registers(
        state, Halide::Int(32, 2),
        ir::Block::make({terms.store(0), has_carried.store(0), counted,
                         ir::IfThenElse::make(has_carried.load() != 0, totals.for_each(finish))})));
  }

  const LongSums& options_;
  std::map<std::string, const ir::Allocate*> allocations_;
  bool found_ = false;
};

}  // namespace

LongSums long_sums_of(const Halide::Func& func, int update, int period) {
  const std::vector<ir::ReductionVariable>& loops =
      func.function().update(update).schedule().rvars();
  Expr terms = 1.0F;  // They may be past any integer that a GPU has.
  for (const ir::ReductionVariable& loop : loops) terms *= Halide::cast<float>(loop.extent);
  return {func.name(), loops.back().var, loops[0].var, period, ir::simplify(terms > period), true};
}

void carry_long_sums(const Halide::Pipeline& pipeline, const LongSums& sums) {
  add_pass(pipeline, [sums](const Stmt& statement) {
    Carrier carrier(sums);
    const Stmt result = carrier.mutate(statement);
    if (!carrier.found()) stop(kCarryPass, "there is no loop over " + sums.outer);
    return result;
  });
}

}  // namespace autokernel::schedules
