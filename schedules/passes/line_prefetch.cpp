#include "schedules/passes/line_prefetch.h"

#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/thread_indices.h"

namespace autokernel::schedules {
namespace {

Stmt prefetch_of(const std::string& input, const Expr& byte) {
  return ptx("prefetch.global.L1 [$0];",
             {device_address(input) + Halide::cast<uint64_t>(Halide::cast<int64_t>(byte))});
}

// Its loads are in one loop of constant extent, whose steps the warps share out.
Stmt with_prefetch(const Stmt& kernel, const std::string& loop, const std::string& input,
                   const Expr& when) {
  const Expr thread = variable_of(thread_loop_of(kernel, "prefetch_before")->name);
  struct Finder : ScopedMutator {
    std::string buffer;
    Expr warp, byte;
    LoopPoint point;
    using ScopedMutator::visit;
    Stmt visit(const ir::For* op) override {
      if (op->for_type == ir::ForType::Serial && ir::is_const(op->extent))
        point[op->name] = warp % op->extent;
      return IRMutator::visit(op);
    }
    Expr visit(const ir::Load* op) override {
      if (op->name != buffer || byte.defined()) return op;
      const Expr index = expanded(op->index);
      byte = ir::substitute(point, index.type().is_vector() ? ir::extract_lane(index, 0) : index) *
             op->type.bytes();
      return op;
    }
  } finder;
  finder.buffer = input, finder.warp = thread / 32;
  finder.mutate(kernel);
  if (!finder.byte.defined()) stop("prefetch_before", "the kernel does not read " + input);
  return replace_loops(kernel, "prefetch_before", loop, [&](const ir::For* steps) {
    return ir::Block::make(ir::IfThenElse::make(when, prefetch_of(input, finder.byte)), steps);
  });
}

Stmt with_steps_prefetched(const ir::For* loop, const std::string& input, const Expr& when,
                           int steps) {
  std::vector<Stmt> lines;
  for (const Access& access : accesses_in(loop->body)) {
    if (access.buffer == input)
      lines.push_back(prefetch_of(input, access.index * access.type.bytes()));
  }
  if (lines.empty()) stop("prefetch_steps_ahead", "the loop does not read " + input);
  const auto for_step = [&](const Expr& step) {
    return ir::IfThenElse::make(when, ir::substitute(loop->name, step, ir::Block::make(lines)));
  };
  std::vector<Stmt> work(steps + 1);
  for (int step = 0; step < steps; ++step) work[step] = for_step(loop->min + step);
  work[steps] = with_bounds(loop, loop->min, loop->extent,
                            ir::Block::make(for_step(variable_of(loop->name) + steps), loop->body));
  return ir::Block::make(work);
}

}  // namespace

void prefetch_before(const Halide::Pipeline& pipeline, const std::string& loop,
                     const std::string& input, const Expr& when) {
  add_pass(pipeline, [loop, input, when](const Stmt& statement) {
    return replace_kernel_with_loop(statement, "prefetch_before", loop, [&](const ir::For* kernel) {
      return with_device_address(input, with_prefetch(kernel, loop, input, when));
    });
  });
}

void prefetch_steps_ahead(const Halide::Pipeline& pipeline, const std::string& loop,
                          const OptionalInputs& inputs, int steps) {
  constexpr const char* kPass = "prefetch_steps_ahead";
  for (const auto& each : inputs) {
    add_pass(pipeline, [loop, each, steps](const Stmt& statement) {
      return replace_kernel_with_loop(statement, kPass, loop, [&](const ir::For* kernel) {
        return with_device_address(
            each.first, replace_loops(kernel, kPass, loop, [&](const ir::For* own) {
              return with_steps_prefetched(own, each.first, each.second, steps);
            }));
      });
    });
  }
}

}  // namespace autokernel::schedules
