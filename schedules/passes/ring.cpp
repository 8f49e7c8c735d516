#include "schedules/passes/ring.h"

namespace autokernel::schedules {

using Halide::MemoryType;

SharedMemory shared_memory_of(const Stmt& kernel) {
  SharedMemory memory;
  for_each_node<ir::Allocate>(kernel, [&](const ir::Allocate* op) {
    if (op->memory_type != MemoryType::GPUShared) return;
    memory = {op->name, op->constant_allocation_size() * op->type.bytes()};
    if (memory.bytes == 0) stop("stage_asynchronously", "shared memory has no constant size");
  });
  return memory;
}

Stmt with_shared_memory(const Stmt& kernel, const SharedMemory& memory) {
  bool resized = false;
  const Stmt result = replace_nodes<ir::Allocate>(kernel, [&](const ir::Allocate* op) -> Stmt {
    if (op->name != memory.name) return op;
    resized = true;
    return ir::Allocate::make(op->name, op->type, op->memory_type,
                              {memory.bytes / op->type.bytes()}, op->condition, op->body);
  });
  return replace_nodes<ir::For>(result, [&](const ir::For* loop) -> Stmt {
    if (resized || !ir::ends_with(loop->name, ir::gpu_block_name(0))) return loop;
    return with_bounds(loop, loop->min, loop->extent,
                       ir::Allocate::make(memory.name, Halide::UInt(8), MemoryType::GPUShared,
                                          {memory.bytes}, ir::const_true(), loop->body));
  });
}

Stmt without_barriers(const Stmt& statement) {
  return replace_nodes<ir::Call>(statement, [](const ir::Call* op) {
    return op->is_intrinsic(ir::Call::gpu_thread_barrier) ? Expr(0) : Expr(op);
  });
}

Stmt without_buffer(const Stmt& statement, const std::string& buffer) {
  const auto unless_named = [&](const auto* op) {
    return op->name == buffer ? ir::Evaluate::make(0) : Stmt(op);
  };
  const Stmt unused =
      replace_nodes<ir::Free>(replace_nodes<ir::Store>(statement, unless_named), unless_named);
  return replace_nodes<ir::Allocate>(
      unused, [&](const ir::Allocate* op) { return op->name == buffer ? op->body : Stmt(op); });
}

Ring::Ring(const AsyncStaging& staging, const ir::For* kernel)
    : staging_(staging), shared_(shared_memory_of(kernel)) {
  for_each_node<ir::Allocate>(Stmt(kernel), [&](const ir::Allocate* op) {
    const int bytes = op->constant_allocation_size() * op->type.bytes();
    for (const std::string& func : staging.funcs) {
      if (!is_buffer_of(op->name, func)) continue;
      if (bytes == 0) stop(kPass, func + " has no constant size");
      places_[op->name] = {func, slot_bytes_, bytes};
      slot_bytes_ += (bytes + kSwizzleBytes - 1) / kSwizzleBytes * kSwizzleBytes;
    }
  });
  shared_.bytes = std::max(shared_.bytes, staging.slots * slot_bytes_);
  if (places_.size() != staging.funcs.size())
    stop(kPass, "a staged Func is not stored in registers");
  bool shared_in_use = false;
  for (const Access& access : accesses_in(kernel)) {
    if (shared_in_use && places_.count(access.buffer) > 0)
      stop(kPass, "other shared memory is in use before the loop ends");
    shared_in_use |= access.buffer == shared_.name;
  }
}

Stmt Ring::rewrite(const ir::For* kernel) {
  Stmt result = replace_loops(kernel, kPass, staging_.loop,
                              [&](const ir::For* loop) { return pipelined(loop); });
  for (const auto& [buffer, place] : places_) result = without_buffer(result, buffer);
  return with_sources(with_shared_memory(result, shared_));
}

Expr Ring::address_of(const std::string& buffer, const Expr& index, Halide::Type type) const {
  const Expr byte = index * type.bytes();
  return slot_address(places_.at(buffer).func) +
         (staging_.swizzled ? byte ^ ((byte >> 3) & 0x70) : byte);
}

Expr Ring::slot_of(const Expr& count) const {
  return Halide::cast<int>(Halide::cast<uint32_t>(count) % staging_.slots);
}

Stmt Ring::computing(const Stmt& step) const {
  const Stmt rest = replace_nodes<ir::Store>(step, [&](const ir::Store* op) {
    return places_.count(op->name) > 0 ? ir::Evaluate::make(0) : Stmt(op);
  });
  return replace_nodes<ir::Load>(without_barriers(rest), [&](const ir::Load* op) -> Expr {
    if (places_.count(op->name) == 0) return op;
    const int lanes = op->type.lanes();
    const Expr start =
        address_of(op->name, lanes > 1 ? vector_start(op, op->type, true) : op->index, op->type) /
        op->type.bytes();
    return ir::Load::make(op->type, shared_.name,
                          lanes > 1 ? ir::Ramp::make(start, 1, lanes) : start, {}, {},
                          op->predicate, {lanes, 0});
  });
}

Stmt Ring::at_step(const ir::For* loop, const Expr& count, Stmt work) const {
  const Expr slot = slot_of(count);
  for (const auto& [buffer, place] : places_) {
    work = ir::LetStmt::make(place.func + ".slot_address", slot * slot_bytes_ + place.offset, work);
  }
  return ir::LetStmt::make(loop->name, loop->min + count, work);
}

Stmt Ring::steps(const ir::For* loop, const std::string& name, const Expr& extent,
                 const Stmt& body) {
  return ir::For::make(name, 0, extent, ir::ForType::Serial, Halide::Partition::Never,
                       loop->device_api, body);
}

}  // namespace autokernel::schedules
