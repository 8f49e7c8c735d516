#include "schedules/passes/async_staging.h"

#include <set>

#include "schedules/passes/inline_ptx.h"

namespace autokernel::schedules {
namespace {

using Halide::Int;
using Halide::MemoryType;
using Halide::UInt;

constexpr const char* kPass = "stage_asynchronously";
constexpr int kVectorBytes = 16;
constexpr int kSwizzleBytes = 1024;  // The pattern repeats after this.

Expr variable(const std::string& name) { return ir::Variable::make(Int(32), name); }

// The first index of an aligned access to one whole vector.
template <class Op>
Expr vector_start(const Op* op, Halide::Type type) {
  const auto* ramp = op->index.template as<ir::Ramp>();
  if (ramp == nullptr || !ir::is_const_one(ramp->stride) || !ir::is_const_one(op->predicate) ||
      type.bytes() * type.lanes() != kVectorBytes || op->alignment.modulus % type.lanes() != 0 ||
      op->alignment.remainder % type.lanes() != 0) {
    stop(kPass, op->name + " is not accessed in aligned vectors of 16 bytes", op->index);
  }
  return ramp->base;
}

class Ring {
 public:
  Ring(const AsyncStaging& staging, const ir::For* kernel) : staging_(staging) {
    for_each_node<ir::Allocate>(Stmt(kernel), [&](const ir::Allocate* op) {
      if (op->memory_type == MemoryType::GPUShared) shared_ = op->name;
      for (const std::string& func : staging.funcs) {
        if (!is_buffer_of(op->name, func)) continue;
        if (op->constant_allocation_size() == 0) stop(kPass, func + " has no constant size");
        places_[op->name] = {func, slot_bytes_};
        const int bytes = op->constant_allocation_size() * op->type.bytes();
        slot_bytes_ += (bytes + kSwizzleBytes - 1) / kSwizzleBytes * kSwizzleBytes;
      }
    });
    if (places_.size() != staging.funcs.size())
      stop(kPass, "a staged Func is not stored in registers");
    if (ahead() < 1) stop(kPass, "there are too few slots");
    bool shared_in_use = false;
    for (const Access& access : accesses_in(kernel)) {
      if (shared_in_use && places_.count(access.buffer) > 0) {
        stop(kPass, "other shared memory is in use before the loop ends");
      }
      shared_in_use |= access.buffer == shared_;
    }
  }

  Stmt rewrite(const ir::For* kernel) {
    Stmt result = replace_loops(kernel, kPass, staging_.loop,
                                [&](const ir::For* loop) { return pipelined(loop); });
    const int bytes = staging_.slots * slot_bytes_;
    bool resized = false;
    result = replace_nodes<ir::Allocate>(result, [&](const ir::Allocate* op) -> Stmt {
      if (places_.count(op->name) > 0) return op->body;
      if (op->name != shared_) return op;
      resized = true;
      return ir::Allocate::make(shared_, op->type, op->memory_type,
                                {ir::simplify(max(op->extents[0], bytes / op->type.bytes()))},
                                op->condition, op->body);
    });
    result = replace_nodes<ir::Free>(result, [&](const ir::Free* op) {
      return places_.count(op->name) > 0 ? ir::Evaluate::make(0) : Stmt(op);
    });
    result = replace_nodes<ir::For>(result, [&](const ir::For* loop) -> Stmt {
      if (resized || !ir::ends_with(loop->name, ir::gpu_block_name(0))) return loop;
      return with_bounds(loop, loop->min, loop->extent,
                         ir::Allocate::make(shared_, UInt(8), MemoryType::GPUShared, {bytes},
                                            ir::const_true(), loop->body));
    });
    for (const std::string& source : sources_) {
      const Expr buffer =
          ir::Variable::make(Halide::type_of<halide_buffer_t*>(), source + ".buffer");
      result = ir::LetStmt::make(
          source + ".address",
          ir::Call::make(UInt(64), ir::Call::buffer_get_device, {buffer}, ir::Call::Extern),
          result);
    }
    return result;
  }

 private:
  struct Place {
    std::string func;
    int offset;
  };

  int ahead() const { return staging_.slots - (staging_.read_by_wgmma ? 2 : 1); }

  Expr address_of(const std::string& buffer, const Expr& index, Halide::Type type) const {
    const Expr byte = index * type.bytes();
    return slot_address(places_.at(buffer).func) +
           (staging_.swizzled ? byte ^ ((byte >> 3) & 0x70) : byte);
  }

  Stmt copy_for(const ir::Store* store, const Expr& wanted) {
    Expr value = ir::substitute_in_all_lets(store->value);
    Expr reads = wanted;
    if (const auto* choice = value.as<ir::Select>()) {
      const auto* spread = choice->condition.as<ir::Broadcast>();
      const Expr condition = spread != nullptr ? spread->value : choice->condition;
      if (condition.type().is_scalar() && ir::is_const_zero(choice->false_value)) {
        reads = reads && condition;
        value = choice->true_value;
      }
    }
    const auto* load = value.as<ir::Load>();
    if (load == nullptr || places_.count(load->name) > 0 || reads_memory(reads)) {
      stop(kPass, store->name + " is not a plain copy", value);
    }
    if (load->param.defined() && load->param.host_alignment() % kVectorBytes != 0) {
      stop(kPass, load->name + " may not start on 16 bytes");
    }
    sources_.insert(load->name);
    const Expr source =
        ir::Variable::make(UInt(64), load->name + ".address") +
        cast(UInt(64), cast(Int(64), vector_start(load, load->type)) * load->type.bytes());
    return ptx(
        "{ .reg .pred zeros; setp.eq.u32 zeros, $2, 0; "
        "cp.async.cg.shared.global.L2::128B [$0], [$1], 16, zeros; }",
        {address_of(store->name, vector_start(store, load->type), load->type), source,
         Halide::cast<int>(reads)});
  }

  // The step's copies alone. They write zeros unless `wanted`, which is cheaper than a branch.
  Stmt filling(const Stmt& step, const Expr& wanted) {
    const Stmt quiet = replace_nodes<ir::Evaluate>(
        step, [](const ir::Evaluate*) { return ir::Evaluate::make(0); });
    return replace_nodes<ir::Store>(quiet, [&](const ir::Store* op) {
      return places_.count(op->name) > 0 ? copy_for(op, wanted) : ir::Evaluate::make(0);
    });
  }

  // The rest of the step, which reads its slot.
  Stmt computing(const Stmt& step) const {
    Stmt rest = replace_nodes<ir::Store>(step, [&](const ir::Store* op) {
      return places_.count(op->name) > 0 ? ir::Evaluate::make(0) : Stmt(op);
    });
    rest = replace_nodes<ir::Call>(rest, [](const ir::Call* op) {
      return op->is_intrinsic(ir::Call::gpu_thread_barrier) ? Expr(0) : Expr(op);
    });
    return replace_nodes<ir::Load>(rest, [&](const ir::Load* op) -> Expr {
      if (places_.count(op->name) == 0) return op;
      const int lanes = op->type.lanes();
      const Expr start =
          address_of(op->name, lanes > 1 ? vector_start(op, op->type) : op->index, op->type) /
          op->type.bytes();
      return ir::Load::make(op->type, shared_, lanes > 1 ? ir::Ramp::make(start, 1, lanes) : start,
                            {}, {}, op->predicate, {lanes, 0});
    });
  }

  // `work` as step number `count` from the loop's first.
  Stmt at_step(const ir::For* loop, const Expr& count, Stmt work) const {
    const Expr slot = Halide::cast<int>(Halide::cast<uint32_t>(count) % staging_.slots);
    for (const auto& [buffer, place] : places_) {
      work =
          ir::LetStmt::make(place.func + ".slot_address", slot * slot_bytes_ + place.offset, work);
    }
    return ir::LetStmt::make(loop->name, loop->min + count, work);
  }

  Stmt pipelined(const ir::For* loop) {
    const auto fill = [&](const Expr& count) {
      return ir::Block::make(at_step(loop, count, filling(loop->body, count < loop->extent)),
                             ptx("cp.async.commit_group;"));
    };
    const auto serial = [&](const std::string& name, const Expr& extent, const Stmt& body) {
      return ir::For::make(name, 0, extent, ir::ForType::Serial, Halide::Partition::Never,
                           loop->device_api, body);
    };
    const std::string first = ir::unique_name("first_steps");
    const std::string step = "ring." + staging_.loop;
    const std::string landed = "cp.async.wait_group " + std::to_string(ahead() - 1) + ";" +
                               (staging_.read_by_wgmma ? " fence.proxy.async.shared::cta;" : "");
    return ir::Block::make(
        {ptx(".target sm_80"), serial(first, ahead(), fill(variable(first))),
         serial(step, loop->extent,
                ir::Block::make({ptx(landed), barrier(), fill(variable(step) + ahead()),
                                 at_step(loop, variable(step), computing(loop->body))})),
         staging_.read_by_wgmma ? ptx("wgmma.wait_group.sync.aligned 0;") : ir::Evaluate::make(0),
         ptx("cp.async.wait_all;"), barrier()});
  }

  const AsyncStaging& staging_;
  std::map<std::string, Place> places_;  // By buffer.
  std::set<std::string> sources_;
  std::string shared_ = "ring";
  int slot_bytes_ = 0;
};

}  // namespace

Expr slot_address(const std::string& func) { return variable(func + ".slot_address"); }

void stage_asynchronously(const Halide::Pipeline& pipeline, const AsyncStaging& staging) {
  add_pass(pipeline, [staging](const Stmt& statement) {
    return replace_kernel_with_loop(statement, kPass, staging.loop, [&](const ir::For* kernel) {
      return Ring(staging, kernel).rewrite(kernel);
    });
  });
}

}  // namespace autokernel::schedules
