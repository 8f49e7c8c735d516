#include "schedules/passes/private_slots.h"

#include "schedules/passes/ring.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kSlotsPass = "index_in_shared_memory";
constexpr int kSlotLanes = 4;

Stmt with_private_slots(const Stmt& kernel, const std::string& func, int kept, int threads) {
  SharedMemory shared = shared_memory_of(kernel);
  if (shared.bytes != 0) stop(kSlotsPass, "the kernel has shared memory already");
  for_each_node<ir::Allocate>(kernel, [&](const ir::Allocate* op) {
    if (is_buffer_of(op->name, func))
      shared.bytes = (op->constant_allocation_size() - kept) * 4 * threads;
  });
  if (shared.bytes <= 0) stop(kSlotsPass, func + " has no such elements");
  Expr thread = 0;
  for_each_node<ir::For>(kernel, [&](const ir::For* loop) {
    if (loop->for_type == ir::ForType::GPUThread)
      thread = thread * loop->extent + variable_of(loop->name);
  });

  // The index of each of its vectors, if an access moves.
  const auto vectors = [&](const auto* op) {
    std::vector<Expr> indices;
    if (!is_buffer_of(op->name, func)) return indices;
    const auto* ramp = op->index.template as<ir::Ramp>();
    if (ramp == nullptr || !ir::is_const_one(ramp->stride) ||
        op->alignment.modulus % kSlotLanes != 0 || op->alignment.remainder % kSlotLanes != 0 ||
        ramp->lanes % kSlotLanes != 0)
      stop(kSlotsPass, func + " is not accessed in whole vectors", op->index);
    if (ir::as_const_int(ramp->base).value_or(kept) < kept) return indices;
    for (int lane = 0; lane < ramp->lanes; lane += kSlotLanes) {
      const Expr start = (ramp->base + (lane - kept)) * threads + thread * kSlotLanes;
      indices.push_back(ir::Ramp::make(start, 1, kSlotLanes));
    }
    return indices;
  };
  const Expr always = ir::const_true(kSlotLanes);
  Stmt result = replace_nodes<ir::Load>(kernel, [&](const ir::Load* op) -> Expr {
    std::vector<Expr> parts = vectors(op);
    for (Expr& part : parts) {
      part = ir::Load::make(op->type.with_lanes(kSlotLanes), shared.name, part, {}, {}, always,
                            {kSlotLanes, 0});
    }
    return parts.empty() ? op : ir::Shuffle::make_concat(parts);
  });
  result = replace_nodes<ir::Store>(result, [&](const ir::Store* op) -> Stmt {
    const std::string name = ir::unique_name("slot_value");
    std::vector<Stmt> parts;
    for (const Expr& index : vectors(op)) {
      const Expr part =
          ir::Shuffle::make_slice(ir::Variable::make(op->value.type(), name),
                                  static_cast<int>(parts.size()) * kSlotLanes, 1, kSlotLanes);
      parts.push_back(ir::Store::make(shared.name, part, index, {}, always, {kSlotLanes, 0}));
    }
    return parts.empty() ? op : ir::LetStmt::make(name, op->value, ir::Block::make(parts));
  });
  return with_shared_memory(result, shared);
}

}  // namespace

void index_in_shared_memory(const Halide::Pipeline& pipeline, const std::string& func, int kept,
                            int threads) {
  add_pass(pipeline, [=](const Stmt& statement) {
    return replace_gpu_kernels(statement, [&](const ir::For* kernel) {
      return with_private_slots(kernel, func, kept, threads);
    });
  });
}

}  // namespace autokernel::schedules
