#include "schedules/passes/stack_slots.h"

#include <map>

namespace autokernel::schedules {
namespace {

// Makes a function's allocations at its start, so that none is freed before another is made.
class Hoister : public ir::IRMutator {
 public:
  static Stmt in_function(const Stmt& body) {
    Hoister hoister;
    Stmt result = hoister.mutate(body);
    for (const auto& [name, slot] : hoister.slots_) {
      result = ir::Allocate::make(name, slot.type, Halide::MemoryType::Register, {slot.size},
                                  ir::const_true(), ir::Block::make(result, ir::Free::make(name)));
    }
    return result;
  }

 private:
  struct Slot {
    Halide::Type type;
    int size;
  };

  using IRMutator::visit;

  Stmt visit(const ir::For* loop) override {
    if (loop->for_type != ir::ForType::Parallel) return IRMutator::visit(loop);
    return with_bounds(loop, loop->min, loop->extent, in_function(loop->body));
  }

  Stmt visit(const ir::Allocate* op) override {
    const int size = op->constant_allocation_size();
    if (op->memory_type != Halide::MemoryType::Register || size == 0) return IRMutator::visit(op);
    // The versions of a loop repeat its names.
    Slot& slot = slots_.try_emplace(op->name, Slot{op->type, 0}).first->second;
    if (slot.type != op->type) stop("separate_stack_slots", op->name + " has two types");
    slot.size = std::max(slot.size, size + op->padding);
    return mutate(replace_nodes<ir::Free>(op->body, [&](const ir::Free* free) {
      return free->name == op->name ? ir::Evaluate::make(0) : Stmt(free);
    }));
  }

  std::map<std::string, Slot> slots_;
};

}  // namespace

void separate_stack_slots(const Halide::Pipeline& pipeline) {
  add_pass(pipeline, Hoister::in_function);
}

}  // namespace autokernel::schedules
