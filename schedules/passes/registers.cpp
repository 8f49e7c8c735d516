#include "schedules/passes/registers.h"

#include <map>
#include <set>

namespace autokernel::schedules {
namespace {

using Halide::MemoryType;

// Sends each access to one buffer to a constant place in another.
class Redirection : public ScopedMutator {
 public:
  using Place = std::function<int(const Expr& index, Halide::Type type)>;

  Redirection(std::string from, std::string to, Place place)
      : from_(std::move(from)), to_(std::move(to)), place_(std::move(place)) {}

 protected:
  using ScopedMutator::visit;

  Expr visit(const ir::Load* op) override {
    return op->name == from_ ? load_registers(to_, op->type, index_for(op, op->type))
                             : IRMutator::visit(op);
  }

  Stmt visit(const ir::Store* op) override {
    if (op->name != from_) return IRMutator::visit(op);
    return store_registers(to_, mutate(op->value), index_for(op, op->value.type()));
  }

 private:
  template <class Op>
  int index_for(const Op* op, Halide::Type type) {
    if (!ir::is_const_one(op->predicate)) stop(from_, "a register cannot be predicated");
    return place_(ir::simplify(expanded(op->index)), type);
  }

  std::string from_;
  std::string to_;
  Place place_;
};

Stmt hoist(const ir::For* loop, const std::string& func) {
  std::string accumulator = func;
  for_each_node<ir::Store>(loop->body, [&](const ir::Store* op) {
    if (is_buffer_of(op->name, func)) accumulator = op->name;
  });
  std::set<std::string> changing{loop->name};
  for_each_node<ir::For>(loop->body, [&](const ir::For* inner) { changing.insert(inner->name); });

  // Halide gives different points of a Func different addresses. It may also spell one address in
  // two ways, which would give it two registers: so each update must read the index that it writes.
  Expr read;
  for (const Access& access : accesses_in(loop->body)) {
    if (access.buffer != accumulator) continue;
    const Expr index = ir::simplify(access.index);
    if (read.defined() != access.is_store || (access.is_store && !ir::equal(read, index))) {
      stop("accumulate_in_registers", "an update does not read just the element that it writes",
           index);
    }
    read = access.is_store ? Expr() : index;
  }

  const std::string registers = ir::unique_name(accumulator + "_registers");
  std::map<Expr, int, ir::IRDeepCompare> places;
  std::vector<Stmt> before;
  std::vector<Stmt> after;
  Halide::Type element;
  int size = 0;
  const auto place = [&](const Expr& index, Halide::Type type) {
    for (const std::string& name : changing) {
      if (ir::expr_uses_var(index, name)) {
        stop("accumulate_in_registers", "an index of " + accumulator + " moves with " + name,
             index);
      }
    }
    const auto [entry, is_new] = places.emplace(index, size);
    if (is_new) {
      const Expr all = ir::const_true(type.lanes());
      before.push_back(store_registers(
          registers, ir::Load::make(type, accumulator, index, {}, {}, all, {}), size));
      after.push_back(
          ir::Store::make(accumulator, load_registers(registers, type, size), index, {}, all, {}));
      element = type.element_of();
      size += type.lanes();
    }
    return entry->second;
  };
  const Stmt body = Redirection(accumulator, registers, place).mutate(Stmt(loop));
  if (size == 0) stop("accumulate_in_registers", loop->name + " does not update " + accumulator);
  return with_registers(registers, element.with_lanes(size),
                        ir::Block::make({ir::Block::make(before), body, ir::Block::make(after)}));
}

// Splits each index into a constant and the part that depends on the thread.
class ThreadShare {
 public:
  explicit ThreadShare(const ir::For* threads) : threads_(threads) {}

  int place(const Expr& index, Halide::Type type) {
    const auto* ramp = index.as<ir::Ramp>();
    if (type.is_vector() && (ramp == nullptr || !ir::is_const_one(ramp->stride))) {
      stop(kPass, "a vector access is not dense", index);
    }
    const Expr base = ramp != nullptr ? ramp->base : index;
    const int first = at_thread(base, 0);
    const Expr start = ir::simplify(base - first);
    if (starts_.insert(start).second) check_same_start(start);
    for (int lane = 0; lane < type.lanes(); ++lane) elements_.insert(first + lane);
    return static_cast<int>(std::distance(elements_.begin(), elements_.find(first)));
  }

  int size() const { return static_cast<int>(elements_.size()); }

  void check_threads_are_apart() const {
    std::set<int> owned;
    for (const int start : thread_starts_) {
      for (const int element : elements_) {
        if (!owned.insert(start + element).second) stop(kPass, "two threads share an element");
      }
    }
  }

 private:
  static constexpr const char* kPass = "keep_each_threads_share";

  int at_thread(const Expr& index, int thread) const {
    const auto value =
        ir::as_const_int(ir::simplify(ir::substitute(threads_->name, thread, index)));
    if (!value) stop(kPass, "an index depends on more than the thread", index);
    return static_cast<int>(*value);
  }

  void check_same_start(const Expr& start) {
    const auto count = ir::as_const_int(threads_->extent);
    if (!count) stop(kPass, "the number of threads is not constant", threads_->extent);
    std::vector<int> values(*count);
    for (int thread = 0; thread < *count; ++thread) values[thread] = at_thread(start, thread);
    if (!thread_starts_.empty() && values != thread_starts_) {
      stop(kPass, "a thread reads what another thread wrote", start);
    }
    thread_starts_ = std::move(values);
  }

  const ir::For* threads_;
  std::set<Expr, ir::IRDeepCompare> starts_;
  std::vector<int> thread_starts_;
  std::set<int> elements_;
};

Stmt with_shares_alone(const Stmt& statement, const std::string& name) {
  std::vector<const ir::For*> threads;
  for_each_node<ir::For>(statement, [&](const ir::For* loop) {
    if (loop->for_type == ir::ForType::GPUThread) threads.push_back(loop);
  });
  if (threads.size() != 1) stop("keep_each_threads_share", "expected one loop over threads");

  // Places are final only once every element has been seen, so the first round is a survey.
  ThreadShare share(threads[0]);
  const auto place = [&](const Expr& index, Halide::Type type) { return share.place(index, type); };
  Redirection(name, name, place).mutate(statement);
  share.check_threads_are_apart();
  const Stmt result = Redirection(name, name, place).mutate(statement);
  return replace_nodes<ir::Allocate>(result, [&](const ir::Allocate* op) -> Stmt {
    if (op->name != name) return op;
    return ir::Allocate::make(name, op->type, op->memory_type, {share.size()}, op->condition,
                              op->body);
  });
}

// LLVM keeps a vector of floats in 64-bit pairs, which ptxas must then align and move about.
Stmt lane_by_lane(const Stmt& statement, const std::string& name) {
  const auto first_of = [](const Expr& index) {
    return static_cast<int>(*ir::as_const_int(index.as<ir::Ramp>()->base));
  };
  const Stmt loads_done = replace_nodes<ir::Load>(statement, [&](const ir::Load* op) -> Expr {
    if (op->name != name || op->type.is_scalar()) return op;
    std::vector<Expr> lanes(op->type.lanes());
    for (int i = 0; i < op->type.lanes(); ++i)
      lanes[i] = load_registers(name, op->type.element_of(), first_of(op->index) + i);
    return ir::Shuffle::make_concat(lanes);
  });
  return replace_nodes<ir::Store>(loads_done, [&](const ir::Store* op) -> Stmt {
    const Halide::Type type = op->value.type();
    if (op->name != name || type.is_scalar()) return op;
    const Expr whole = ir::Variable::make(type, ir::unique_name("whole"));
    std::vector<Stmt> lanes(type.lanes());
    for (int i = 0; i < type.lanes(); ++i)
      lanes[i] = store_registers(name, ir::Shuffle::make_extract_element(whole, i),
                                 first_of(op->index) + i);
    return ir::LetStmt::make(whole.as<ir::Variable>()->name, op->value, ir::Block::make(lanes));
  });
}

}  // namespace

void accumulate_in_registers(const Halide::Pipeline& pipeline, const std::string& accumulator,
                             const std::string& variable) {
  add_pass(pipeline, [accumulator, variable](const Stmt& statement) {
    return replace_loops(statement, "accumulate_in_registers", variable,
                         [&](const ir::For* loop) { return hoist(loop, accumulator); });
  });
}

void start_sums_in_registers(const Halide::Pipeline& pipeline, const std::string& accumulator,
                             const std::string& variable) {
  add_pass(pipeline, [accumulator, variable](const Stmt& statement) {
    constexpr const char* pass = "start_sums_in_registers";
    int hoisted_loads = 0;
    const Stmt uncleared = replace_nodes<ir::Store>(statement, [&](const ir::Store* op) -> Stmt {
      if (op->name != accumulator || op->value.as<ir::Load>() != nullptr) return op;
      if (!ir::is_const_zero(op->value))
        stop(pass, "the sums must start at zero, and change only in registers", op->value);
      return ir::Evaluate::make(0);
    });
    const auto zero_where = [&](const Expr& is_first, const Stmt& body) {
      return replace_nodes<ir::Store>(body, [&](const ir::Store* op) -> Stmt {
        const auto* load = op->value.as<ir::Load>();
        if (load == nullptr || load->name != accumulator) return op;
        ++hoisted_loads;
        const Stmt zero = ir::Store::make(op->name, ir::make_zero(load->type), op->index, op->param,
                                          op->predicate, op->alignment);
        return ir::IfThenElse::make(is_first, zero, op);
      });
    };
    const Stmt result =
        variable.empty()
            ? zero_where(ir::const_true(), uncleared)
            : replace_loops(uncleared, pass, variable, [&](const ir::For* loop) {
                return with_bounds(loop, loop->min, loop->extent,
                                   zero_where(variable_of(loop->name) == loop->min, loop->body));
              });
    if (hoisted_loads == 0)
      stop(pass, variable + " does not load " + accumulator + " into registers");
    return result;
  });
}

void keep_each_threads_share(const Halide::Pipeline& pipeline, const std::string& accumulator) {
  add_pass(pipeline, [accumulator](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_gpu_kernels(statement, [&](const ir::For* kernel) -> Stmt {
      std::string name;
      for_each_node<ir::Allocate>(kernel->body, [&](const ir::Allocate* op) {
        if (op->memory_type == MemoryType::Register && is_buffer_of(op->name, accumulator))
          name = op->name;
      });
      found |= !name.empty();
      if (name.empty()) return kernel;
      const Stmt shares = with_shares_alone(kernel, name);
      return kernel->device_api == Halide::DeviceAPI::CUDA ? lane_by_lane(shares, name) : shares;
    });
    if (!found) stop("keep_each_threads_share", accumulator + " is not stored in registers");
    return result;
  });
}

}  // namespace autokernel::schedules
