#include "schedules/passes/feedback.h"

#include <map>

#include "schedules/passes/ring.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kWithinSteps = "ak_within_steps";

// One for each value of a tuple, in order.
std::map<std::string, const ir::Allocate*> buffers_of(const Stmt& statement,
                                                      const std::string& func) {
  std::map<std::string, const ir::Allocate*> buffers;
  for_each_node<ir::Allocate>(statement, [&](const ir::Allocate* op) {
    if (is_buffer_of(op->name, func)) buffers[op->name] = op;
  });
  return buffers;
}

Stmt with_loads_moved(const Stmt& statement, const std::string& from, const std::string& to) {
  return replace_nodes<ir::Load>(statement, [&](const ir::Load* op) -> Expr {
    if (op->name != from) return op;
    return ir::Load::make(op->type, to, op->index, {}, {}, op->predicate, op->alignment);
  });
}

Stmt with_feedback(Stmt statement, const std::string& state, const std::string& stand_in) {
  const Stmt original = statement;
  const auto states = buffers_of(original, state), stand_ins = buffers_of(original, stand_in);
  if (states.empty() || states.size() != stand_ins.size())
    stop("feed_back", state + " and " + stand_in + " are not stored alike");
  auto real = states.begin();
  for (const auto& [name, buffer] : stand_ins) {
    const ir::Allocate* twin = (real++)->second;
    if (buffer->type != twin->type || buffer->constant_allocation_size() == 0 ||
        buffer->constant_allocation_size() != twin->constant_allocation_size())
      stop("feed_back", name + " and " + twin->name + " are not stored alike");
    statement = without_buffer(with_loads_moved(statement, name, twin->name), name);
  }
  return statement;
}

Stmt in_place(const Stmt& statement, const std::string& state, int part, const std::string& func) {
  const auto parts = buffers_of(statement, state), places = buffers_of(statement, func);
  if (places.size() != 1 || part >= static_cast<int>(parts.size()))
    stop("keep_in_place", "the kernel does not store " + state + " and " + func);
  const std::string from = std::next(parts.begin(), part)->first, to = places.begin()->first;
  int copies = 0;
  const Stmt stored = replace_nodes<ir::Store>(
      with_loads_moved(statement, from, to), [&](const ir::Store* op) -> Stmt {
        if (op->name != from) return op;
        if (!reads_memory(op->value))
          return ir::Store::make(to, op->value, op->index, {}, op->predicate, op->alignment);
        const auto* source = op->value.as<ir::Load>();
        if (source == nullptr || source->name != to || !ir::equal(source->index, op->index))
          stop("keep_in_place", from + " is no copy of " + to, op->value);
        ++copies;
        return ir::Evaluate::make(0);
      });
  if (copies == 0) stop("keep_in_place", "no step writes " + from);
  return without_buffer(stored, from);
}

class StepCounter : public ScopedMutator {
 public:
  Expr steps;

 private:
  using ScopedMutator::visit;

  Expr visit(const ir::Call* op) override {
    if (op->name != kWithinSteps) return IRMutator::visit(op);
    const Expr given = expanded(op->args[0]);
    steps = ir::simplify(given.type().is_vector() ? ir::extract_lane(given, 0) : given);
    return mutate(op->args[1]);
  }
};

}  // namespace

void feed_back(const Halide::Pipeline& pipeline, const Halide::Func& state,
               const Halide::Func& stand_in) {
  add_pass(pipeline, [real = state.name(), other = stand_in.name()](const Stmt& statement) {
    return with_feedback(statement, real, other);
  });
}

void keep_in_place(const Halide::Pipeline& pipeline, const Halide::Func& state, int part,
                   const Halide::Func& func) {
  add_pass(pipeline, [whole = state.name(), part, other = func.name()](const Stmt& statement) {
    return in_place(statement, whole, part, other);
  });
}

Expr within_steps(const Expr& steps, const Expr& value) {
  return ir::Call::make(value.type(), kWithinSteps, {steps, value}, ir::Call::PureExtern);
}

void end_loop_early(const Halide::Pipeline& pipeline, const std::string& variable) {
  add_pass(pipeline, [variable](const Stmt& statement) {
    return replace_loops(statement, "end_loop_early", variable, [](const ir::For* loop) {
      StepCounter counter;
      const Stmt body = counter.mutate(loop->body);
      if (!counter.steps.defined() || ir::expr_uses_var(counter.steps, loop->name))
        stop("end_loop_early", loop->name + " has no steady count of steps", counter.steps);
      return with_bounds(loop, loop->min, counter.steps, body);
    });
  });
}

}  // namespace autokernel::schedules
