#include "src/codegen/runtime_calls.h"

#include <set>

#include "src/codegen/device_source.h"
#include "src/codegen/explanations.h"

namespace autokernel::codegen {
namespace {

using Halide::Int;
using schedules::for_each_node;
using schedules::replace_nodes;

// As in runtime/kernel_host.h and runtime/cpu/cpu_host.h.
constexpr int kKernelRefused = -1;
constexpr int kScratchAlignment = 64;

Expr runtime_call(Halide::Type type, const std::string& name, std::vector<Expr> arguments = {}) {
  arguments.insert(arguments.begin(), ir::Call::make(Halide::Handle(), ir::Call::get_user_context,
                                                     {}, ir::Call::PureIntrinsic));
  return ir::Call::make(type, "ak1_" + name, arguments, ir::Call::Extern);
}

Stmt nothing() { return ir::Evaluate::make(0); }

// The runtime checks pointers, sizes and placement itself, and with the real limits: Halide counts
// a broadcast buffer's repeats. It also takes a dry run for a bounds query, whose check refuses an
// input that is not read from index 0.
Stmt without_buffer_bookkeeping(const Stmt& statement) {
  const Stmt unchecked = replace_nodes<ir::AssertStmt>(statement, [](const ir::AssertStmt* op) {
    const std::set<std::string> redundant{"halide_error_buffer_argument_is_null",
                                          "halide_error_host_is_null",
                                          "halide_error_buffer_allocation_too_large",
                                          "halide_error_buffer_extents_too_large",
                                          "halide_error_device_dirty_with_no_device_support",
                                          "halide_error_constraints_make_required_region_smaller"};
    bool is_redundant = false;  // The call may be inside a Let.
    for_each_node<ir::Call>(op->message, [&](const ir::Call* call) {
      is_redundant |= redundant.count(call->name) > 0;
    });
    return is_redundant ? nothing() : Stmt(op);
  });
  return replace_nodes<ir::Call>(unchecked, [](const ir::Call* op) -> Expr {
    const bool moves_data =
        op->name == "halide_copy_to_device" || op->name == "halide_device_malloc" ||
        op->name == "halide_device_free" || op->name == ir::Call::buffer_set_device_dirty ||
        op->name == ir::Call::buffer_set_host_dirty;
    return moves_data ? ir::make_zero(op->type) : Expr(op);
  });
}

// The function that a call registers as a destructor; empty for any other call.
std::string destructor_of(const ir::Call* op) {
  if (op == nullptr || !op->is_intrinsic(ir::Call::register_destructor)) return "";
  return op->args[0].as<ir::StringImm>()->value;
}

// Has the runtime place the buffers that kernels pass to each other. The host only launches.
class DeviceTemporaries : public ir::IRMutator {
  using IRMutator::visit;

  [[noreturn]] static void stop_host_access(const std::string& name) {
    schedules::stop(name, "a GPU schedule must run every stage on the GPU");
  }

  Stmt visit(const ir::For* loop) override {
    if (loop->for_type != ir::ForType::GPUBlock) return IRMutator::visit(loop);
    for_each_node<ir::Load>(Stmt(loop), [](const ir::Load* op) {
      if (op->image.defined())
        schedules::stop(op->name, "a GPU kernel cannot embed a Buffer; make it an input");
    });
    return loop;
  }

  Expr visit(const ir::Load* op) override { stop_host_access(op->name); }
  Stmt visit(const ir::Store* op) override { stop_host_access(op->name); }
  Stmt visit(const ir::Free* /*op*/) override { return nothing(); }
  Stmt visit(const ir::Allocate* op) override { return mutate(op->body); }

  // Halide registers one of these as soon as it has described the buffer.
  Stmt visit(const ir::Evaluate* op) override {
    const auto* call = op->value.as<ir::Call>();
    if (destructor_of(call) != "halide_device_free_as_destructor") return IRMutator::visit(op);
    return ir::AssertStmt::make(runtime_call(Int(32), "temporary", {call->args[1]}) == 0,
                                kKernelRefused);
  }
};

// Places allocations one after another, as on a stack. Each parallel task has a stack of its own.
class ScratchAllocator : public ir::IRMutator {
  using IRMutator::visit;

  Stmt visit(const ir::For* loop) override {
    if (loop->for_type != ir::ForType::Parallel) return IRMutator::visit(loop);
    const bool nested = std::exchange(in_task_, true);
    const Expr outer_top = std::exchange(top_, nested ? top_ : ir::make_zero(Int(64)));
    const Stmt body = mutate(loop->body);
    in_task_ = nested;
    top_ = outer_top;
    return ir::For::make(loop->name, loop->min, loop->extent,
                         nested ? ir::ForType::Serial : ir::ForType::Parallel,
                         loop->partition_policy, loop->device_api, body);
  }

  Stmt visit(const ir::Allocate* op) override {
    const int64_t constant_bytes = int64_t{op->constant_allocation_size()} * op->type.bytes();
    if (constant_bytes > 0 && op->memory_type != Halide::MemoryType::Heap &&
        ir::can_allocation_fit_on_stack(constant_bytes + int64_t{op->padding} * op->type.bytes())) {
      return IRMutator::visit(op);
    }
    Expr bytes = ir::make_one(Int(64));
    for (const Expr& extent : op->extents) bytes *= cast(Int(64), max(extent, 0));
    if (schedules::reads_memory(bytes)) {
      schedules::stop(op->name, "its size depends on data, so scratch cannot be planned");
    }
    const Stmt indexable = ir::AssertStmt::make(bytes <= Int(32).max(), kKernelRefused);
    bytes = (bytes + op->padding) * op->type.bytes();
    bytes = (bytes + (kScratchAlignment - 1)) / kScratchAlignment * kScratchAlignment;

    const std::string end = op->name + ".scratch_end";
    const Expr begin = std::exchange(top_, ir::Variable::make(Int(64), end));
    const Expr address = runtime_call(Halide::Handle(), "scratch", {begin, top_ - begin});
    const Stmt body = replace_nodes<ir::Free>(mutate(op->body), [&](const ir::Free* free) {
      return free->name == op->name ? nothing() : Stmt(free);
    });
    top_ = begin;
    // Evaluated on its own too, so that the call outlives the stores in a dry run.
    const Stmt use = ir::Evaluate::make(ir::Variable::make(Halide::Handle(), op->name));
    return ir::LetStmt::make(
        end, ir::simplify(begin + bytes),
        ir::LetStmt::make(op->name, address, ir::Block::make({indexable, use, body})));
  }

  Expr top_ = ir::make_zero(Int(64));
  bool in_task_ = false;
};

// Keeps the checks and the requests for scratch, and what they depend on.
class DryRun : public ir::IRMutator {
 public:
  static Stmt of(const Stmt& statement) {
    const Stmt result = DryRun().mutate(statement);
    for_each_node<ir::Load>(result, [](const ir::Load* op) {
      schedules::stop(op->name, "a check or an allocation depends on its data");
    });
    return result;
  }

 private:
  using IRMutator::mutate;
  using IRMutator::visit;

  // Decided on the way back up: to search first would be quadratic in unrolled code.
  Stmt mutate(const Stmt& statement) override {
    const int64_t before = found_;
    const Stmt result = IRMutator::mutate(statement);
    return found_ > before ? result : nothing();
  }

  Stmt visit(const ir::AssertStmt* op) override {
    ++found_;
    return op;
  }

  Expr visit(const ir::Call* op) override {
    if (op->name == "ak1_scratch") ++found_;
    return IRMutator::visit(op);
  }

  int64_t found_ = 0;
};

Stmt without_checks(const Stmt& statement) {
  return replace_nodes<ir::AssertStmt>(statement, [](const ir::AssertStmt*) { return nothing(); });
}

// The runtime passes a view's byte offset in the host field, which a GPU kernel has no use for.
Stmt with_offsets(const ir::For* kernel) {
  ir::HostClosure closure;
  closure.include(kernel->body, kernel->name);
  Stmt result = kernel;
  for (const auto& [name, buffer] : closure.buffers) {
    const Expr offset = ir::Variable::make(Int(32), name + ".offset");
    result = schedules::shift_accesses(result, name, offset);
    const Expr host =
        ir::Call::make(Halide::Handle(), ir::Call::buffer_get_host,
                       {ir::Variable::make(Halide::type_of<halide_buffer_t*>(), name + ".buffer")},
                       ir::Call::Extern);
    result = ir::LetStmt::make(
        name + ".offset", cast(Int(32), reinterpret(Halide::UInt(64), host) / buffer.type.bytes()),
        result);
  }
  return result;
}

// For Metal, Halide lists the arguments' types where it otherwise lists their sizes.
Expr sizes_from_types(const Expr& list) {
  const ir::Call* types = ir::Call::as_intrinsic(list, {ir::Call::make_struct});
  if (types == nullptr) schedules::stop("a launch", "its types are not a plain list", list);
  std::vector<Expr> sizes;
  for (const Expr& type : types->args) {
    const int64_t bits = static_cast<int64_t>(ir::as_const_uint(type).value() >> 8) & 0xff;
    sizes.push_back(ir::make_const(Int(64), (bits + 7) / 8));
  }
  return ir::Call::make(types->type, types->name, sizes, types->call_type);
}

// Halide's arguments, less its module state.
Expr launch_call(const ir::Call* op, const Halide::Module& lowered) {
  constexpr int kFunction = 0, kSizes = 8;
  std::vector<Expr> arguments(op->args.begin() + 1, op->args.end());
  arguments[kFunction] = device_function(lowered, arguments[kFunction].as<ir::StringImm>()->value);
  if (op->name == "halide_metal_run") arguments[kSizes] = sizes_from_types(arguments[kSizes]);
  return runtime_call(op->type, "launch", arguments);
}

Expr redirected(const ir::Call* op, const Halide::Module& lowered, bool explains) {
  if (op->name == "halide_do_par_for") return runtime_call(op->type, "parallel_for", op->args);
  if (ir::ends_with(destructor_of(op), "_finalize_kernels")) return ir::make_zero(op->type);
  if (!destructor_of(op).empty())
    schedules::stop(destructor_of(op), "this runtime has no such function");
  if (op->call_type != ir::Call::Extern || !ir::starts_with(op->name, "halide_")) return op;
  if (ir::starts_with(op->name, "halide_error_")) {
    return explains ? runtime_call(op->type, "refuse", explanation_of(op)) : kKernelRefused;
  }
  if (ir::ends_with(op->name, "_initialize_kernels")) return 0;
  if (ir::ends_with(op->name, "_run")) return launch_call(op, lowered);
  schedules::stop(op->name, "this runtime has no such function");
}

// Halide's per-process slot for built kernels, which nothing refers to any more.
Stmt without_module_state(const Stmt& statement, const Halide::Target& target) {
  if (!target.has_gpu_feature()) return statement;
  return replace_nodes<ir::LetStmt>(statement, [&](const ir::LetStmt* op) {
    return op->name == language_of(target).name ? op->body : Stmt(op);
  });
}

}  // namespace

Stmt adapt_to_runtime(const Stmt& statement, const Halide::Target& target) {
  const Stmt lean = replace_nodes<ir::Call>(
      without_buffer_bookkeeping(statement), [](const ir::Call* op) -> Expr {
        return ir::ends_with(op->name, "_device_interface") ? ir::make_zero(op->type) : Expr(op);
      });
  if (target.has_gpu_feature()) {
    // The checks cost little beside a launch, and the launcher knows when it is a dry run.
    return schedules::replace_gpu_kernels(
        DeviceTemporaries().mutate(lean), [&](const ir::For* kernel) {
          return target.has_feature(Halide::Target::CUDA) ? Stmt(kernel) : with_offsets(kernel);
        });
  }
  const Stmt whole = ScratchAllocator().mutate(lean);
  return ir::IfThenElse::make(runtime_call(Int(32), "is_dry_run") != 0, DryRun::of(whole),
                              without_checks(whole));
}

Halide::Module with_runtime_calls(const Halide::Module& lowered, bool explains) {
  Halide::Module module(lowered.name(), lowered.target());
  module.set_any_strict_float(lowered.any_strict_float());
  for (const Halide::Buffer<>& constant : lowered.buffers()) {
    if (!ir::ends_with(constant.name(), "_gpu_source_kernels")) module.append(constant);
  }
  for (ir::LoweredFunc function : lowered.functions()) {
    function.body = replace_nodes<ir::Call>(
        without_module_state(function.body, lowered.target()),
        [&](const ir::Call* op) { return redirected(op, lowered, explains); });
    module.append(function);
  }
  return module;
}

}  // namespace autokernel::codegen
