#include "schedules/passes/block_steps.h"

#include "schedules/passes/ring.h"

#include "schedules/elements.h"

namespace autokernel::schedules {
namespace {

Stmt loaded_once(const Stmt& kernel, const std::string& input, const Expr& when) {
  struct Finder : ScopedMutator {
    std::string buffer, name;
    Expr load;
    using ScopedMutator::visit;
    Expr visit(const ir::Load* op) override {
      if (op->name != buffer) return ScopedMutator::visit(op);
      const Expr own = ir::simplify(expanded(op));
      if (load.defined() && !ir::equal(load, own))
        stop("load_once", "a block reads several elements of " + buffer, own);
      load = own;
      return ir::Variable::make(op->type, name);
    }
  } finder;
  finder.buffer = input;
  finder.name = ir::unique_name(input + "_of_block");
  const Stmt rest = finder.mutate(kernel);
  if (!finder.load.defined()) stop("load_once", "the kernel does not read " + input);
  return replace_nodes<ir::For>(rest, [&](const ir::For* loop) -> Stmt {
    if (loop->for_type != ir::ForType::GPUThread) return loop;
    return with_bounds(loop, loop->min, loop->extent,
                       ir::LetStmt::make(finder.name, branch(when, finder.load, 0), loop->body));
  });
}

void list_statements(const Stmt& statement, std::vector<Stmt>& list) {
  const auto* block = statement.as<ir::Block>();
  if (block == nullptr) return list.push_back(statement);
  list_statements(block->first, list);
  list_statements(block->rest, list);
}

// Most of a long run of tests fail, and each jump past cold code is slow. So some fail together.
Stmt as_tree(const std::vector<Stmt>& tests) {
  constexpr ptrdiff_t kFewest = 3;
  const auto count = static_cast<ptrdiff_t>(tests.size());
  if (count <= kFewest) return ir::Block::make(tests);
  const auto any_of = [](const std::vector<Stmt>& some) {
    Expr any = ir::const_false();
    for (const Stmt& each : some) any = any || each.as<ir::IfThenElse>()->condition;
    return ir::IfThenElse::make(ir::simplify(any), as_tree(some));
  };
  const auto middle = tests.begin() + count / 2;
  return ir::Block::make(any_of({tests.begin(), middle}), any_of({middle, tests.end()}));
}

Stmt with_shared_tests(const Stmt& stores) {
  std::vector<Stmt> given, result;
  list_statements(without_any_lets(stores), given);
  for (const Stmt& each : given) {
    const auto* store = each.as<ir::Store>();
    const ir::Call* branch =
        store != nullptr ? ir::Call::as_intrinsic(store->value, {ir::Call::if_then_else}) : nullptr;
    if (branch == nullptr) {
      result.push_back(each);
      continue;
    }
    const auto* old = branch->args[2].as<ir::Load>();
    const auto* spread = branch->args[0].as<ir::Broadcast>();
    const Expr condition = spread != nullptr ? spread->value : branch->args[0];
    if (old == nullptr || old->name != store->name || !ir::graph_equal(old->index, store->index) ||
        condition.type().is_vector() || reads_memory(condition))
      stop("skip_updates_together", "a branch cannot be skipped", store->value);
    const Stmt update =
        ir::Store::make(store->name, ir::common_subexpression_elimination(branch->args[1]),
                        store->index, store->param, store->predicate, store->alignment);
    const auto* last = result.empty() ? nullptr : result.back().as<ir::IfThenElse>();
    if (last != nullptr && ir::graph_equal(last->condition, condition)) {
      result.back() = ir::IfThenElse::make(condition, ir::Block::make(last->then_case, update));
    } else {
      result.push_back(ir::IfThenElse::make(condition, update));
    }
  }
  const auto is_test = [](const Stmt& each) { return each.as<ir::IfThenElse>() != nullptr; };
  std::vector<Stmt> all;
  for (auto next = result.begin(); next != result.end();) {
    const auto end = std::find_if_not(next, result.end(), is_test);
    all.push_back(next == end ? *next++ : as_tree({std::exchange(next, end), end}));
  }
  return ir::Block::make(all);
}

Stmt replace_producer(const Stmt& statement, const std::string& pass, const std::string& func,
                      const std::function<Stmt(const Stmt&)>& replace) {
  bool found = false;
  const Stmt result =
      replace_nodes<ir::ProducerConsumer>(statement, [&](const ir::ProducerConsumer* op) -> Stmt {
        if (!op->is_producer || op->name != func) return op;
        found = true;
        return ir::ProducerConsumer::make_produce(func, replace(op->body));
      });
  if (!found) stop(pass, "nothing computes " + func);
  return result;
}

}  // namespace

void load_once(const Halide::Pipeline& pipeline, const OptionalInputs& inputs,
               const std::string& loop) {
  add_pass(pipeline, [inputs, loop](const Stmt& statement) {
    return replace_kernel_with_loop(statement, "load_once", loop, [&](const ir::For* kernel) {
      Stmt result = kernel;
      for (const auto& [input, when] : inputs) result = loaded_once(result, input, when);
      return result;
    });
  });
}

void let_warps_run_apart(const Halide::Pipeline& pipeline, const std::string& loop) {
  constexpr const char* kApartPass = "let_warps_run_apart";
  add_pass(pipeline, [=](const Stmt& statement) {
    return replace_kernel_with_loop(statement, kApartPass, loop, [&](const ir::For* kernel) {
      const std::string shared = shared_memory_of(kernel).name;
      return replace_loops(kernel, kApartPass, loop, [&](const ir::For* steps) {
        for (const Access& access : accesses_in(steps)) {
          if (access.buffer == shared) stop(kApartPass, "the loop uses shared memory");
        }
        return without_barriers(steps);
      });
    });
  });
}

void skip_updates_together(const Halide::Pipeline& pipeline, const std::string& func) {
  add_pass(pipeline, [func](const Stmt& statement) {
    return replace_producer(statement, "skip_updates_together", func, with_shared_tests);
  });
}

void version_for_steps(const Halide::Pipeline& pipeline, const std::string& func,
                       const std::string& loop, int most_steps) {
  constexpr const char* kPass = "version_for_steps";
  if (most_steps == 1) return;  // Halide has dropped the loop.

  add_pass(pipeline, [func, loop, most_steps](const Stmt& statement) {
    return replace_loops(statement, kPass, loop, [&](const ir::For* steps) {
      const auto versions = [&](const Stmt& body) {
        Stmt chain;
        for (int step = most_steps - 1; step >= 0; --step) {
          const Stmt own = ir::substitute(steps->name, steps->min + step, body);
          chain = chain.defined() ? ir::IfThenElse::make(
                                        variable_of(steps->name) == steps->min + step, own, chain)
                                  : own;
        }
        return chain;
      };
      return with_bounds(steps, steps->min, steps->extent,
                         replace_producer(without_lets(steps->body), kPass, func, versions));
    });
  });
}

}  // namespace autokernel::schedules
