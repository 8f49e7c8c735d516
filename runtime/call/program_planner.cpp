#include "runtime/call/program_planner.h"

#include "autokernel/op.hpp"
#include "runtime/call/tuning.h"
#include "runtime/core/cpu/features.h"
#include "runtime/core/tensor_checks.h"

namespace autokernel::runtime {
namespace {

class DeviceDryRun final : public KernelHost {
 public:
  DeviceDryRun(Context& context, const ak_kernel& kernel, bool load)
      : temporaries(context.place().device_type, nullptr, 0),
        context_(context),
        kernel_(kernel),
        load_(load) {}

  bool is_dry_run() const noexcept override { return true; }

  int place_temporary(KernelBuffer& buffer) noexcept override {
    status = capture(message.data(), [&] {
      if (temporaries.place(buffer)) return;
      fail(AK_TOO_LARGE, kernel_.name, " needs temporaries past the limit of ", AK_MAX_ELEMENTS,
           " elements");
    });
    return status == AK_OK ? 0 : kKernelRefused;
  }

  int launch(const GpuLaunch& launch) noexcept override {
    status = capture(message.data(), [&] {
      const ak_device_info& info = context_.info();
      if (!runs_on(kernel_, info.capability)) {
        fail(AK_UNSUPPORTED, kernel_.name, " is for sm_", kernel_.lowest_capability,
             " and the device is sm_", info.capability);
      }
      require_group_size(kernel_, launch, info.max_group_size);
      if (static_cast<uint64_t>(launch.shared_bytes) > info.shared_memory_bytes) {
        fail(AK_UNSUPPORTED, kernel_.name, " needs ", launch.shared_bytes,
             " bytes of shared memory and the device has ", info.shared_memory_bytes);
      }
      if (load_) context_.device()->load(kernel_, launch);
    });
    return status == AK_OK ? 0 : kKernelRefused;
  }

  DeviceTemporaries temporaries;
  ak_status status = AK_OK;
  std::array<char, AK_MESSAGE_SIZE> message{};

 private:
  Context& context_;
  const ak_kernel& kernel_;
  bool load_;
};

// A device that does not tell is planned for as a small GPU.
int32_t compute_units_of(const ak_device_info& device) {
  return device.compute_units > 0 ? device.compute_units : 8;
}

// Finds a kernel's arguments among a launch's, which mostly come in the same order.
struct ArgumentFinder {
  int next(const char* wanted) {
    for (int tries = 0; tries < count; ++tries) {
      last = (last + 1) % count;
      if (names == nullptr || std::strcmp(names[last], wanted) == 0) return last;
    }
    fail(AK_INTERNAL_ERROR, kernel.name, " was not given its argument ", wanted);
  }

  const ak_kernel& kernel;
  const char* const* names;
  int count;
  int last = -1;
};

class ProgramPlanner : public ak_planner {
 public:
  ProgramPlanner(Context& context, const BoundCall& call, const PlanRequest& request,
                 bool may_tune = false)
      : ak_planner{request.on_device ? context.info().backend : AK_BACKEND_CPU,
                   request.on_device ? compute_units_of(context.info()) : context.threads().size(),
                   request.on_device ? context.info().capability : 0,
                   0,
                   {},
                   &try_launch_from_op,
                   &require_indices_from_op,
                   request.on_device ? context.info().is_gpu : 0,
                   0},
        context_(context),
        call_(call),
        request_(request),
        variant_(request.variant),
        may_tune_(may_tune && request.variant.empty()) {}

  bool followed_table() const { return variant_ != request_.variant; }

  template <class Function, class... Rest>
  Program run(Function function, Rest... rest) {
    try {
      call_.invoke(function, static_cast<ak_planner*>(this), rest...);
    } catch (const Error& error) {
      if (!defect_ && error.status() == AK_UNSUPPORTED) explain_refusal(error);
      if (!defect_) throw;
    }
    if (defect_) fail(defect_->status(), defect_->what());
    if (request_.on_device) {
      program_.device_scratch_bytes += program_.temporary_bytes;
    } else if (program_.temporary_bytes > 0) {
      program_.scratch_bytes += program_.temporary_bytes + kScratchAlignment;
    }
    program_.outputs_read = outputs_read;
    std::copy_n(shape_class, AK_SHAPE_CLASS_SIZE - 1, program_.shape_class.begin());
    return std::move(program_);
  }

 private:
  static int try_launch_from_op(ak_planner* planner, const ak_launch* launch) {
    auto& self = *static_cast<ProgramPlanner*>(planner);
    bool added = false;
    std::array<char, AK_MESSAGE_SIZE> message;
    const ak_status status = capture(message.data(), [&] { added = self.add(*launch); });
    if (status != AK_OK) self.defect_ = Error(status, message.data());
    return added ? 1 : 0;
  }

  static int require_indices_from_op(ak_planner* planner, int32_t operand, int64_t extent) {
    auto& self = *static_cast<ProgramPlanner*>(planner);
    if (self.request_.on_device && ((self.request_.from_host >> operand) & 1) == 0) return 0;
    self.program_.checked_on_host.push_back({operand, extent});
    return 1;
  }

  [[noreturn]] void explain_refusal(const Error& error) const {
    if (refusal_) fail(refusal_->status(), refusal_->what());
    if (omitted_ != nullptr && !found_kernel_) fail(AK_UNSUPPORTED, omitted_);
    fail(AK_UNSUPPORTED, error.what(), " on ", ak_backend_name(backend),
         request_.variant.empty() ? "" : " as variant " + request_.variant);
  }

  // Catches an op's mistake before it becomes a stray access.
  void check_view(const ak_kernel& kernel, const ak_view& view, DLDataType declared) const {
    if (view.operand == AK_VIEW_UNUSED) return;
    if (view.operand == AK_VIEW_TEMPORARY ||
        (view.operand == AK_VIEW_INDEX_FAULT && request_.on_device))
      return;
    if (view.operand < 0 || view.operand >= call_.operand_count()) {
      fail(AK_INTERNAL_ERROR, kernel.name, " was given operand number ", view.operand);
    }
    const ak_tensor* tensor = call_.tensor(view.operand);
    const bool being_packed = tensor == nullptr && call_.is_output(view.operand);
    if (being_packed || (tensor != nullptr && tensor->layout >= AK_LAYOUT_FIRST_OP_DEFINED)) return;
    const Span seen = span_of(view.extents, view.strides, view.rank);
    const int64_t bytes = declared.bits / 8;
    if (tensor == nullptr || is_empty(*tensor) || indexed_bytes(*tensor) != bytes ||
        (view.offset + seen.low) * bytes < Reach(*tensor).begin ||
        (view.offset + seen.high) * bytes >= Reach(*tensor).end) {
      fail(AK_INTERNAL_ERROR, kernel.name, " was given a view that does not fit ",
           call_.schema(view.operand).name);
    }
  }

  static Step::Binding bind(const ak_view& view, DLDataType type) {
    Step::Binding binding{view.operand, view.offset * (type.bits / 8), {}};
    for (int axis = 0; axis < view.rank; ++axis) {
      if (view.extents[axis] == 1) continue;  // Its stride stays 0, which suits any alignment.
      binding.dimensions[axis].extent = static_cast<int32_t>(view.extents[axis]);
      binding.dimensions[axis].stride = static_cast<int32_t>(view.strides[axis]);
    }
    // A single element is as dense as any kernel asks.
    if (binding.dimensions[0].extent == 1) binding.dimensions[0].stride = 1;
    return binding;
  }

  // Empty if the launch is ruled out.
  std::string_view variant_for(const ak_launch& launch) {
    if (shape_class[0] == '\0') classify_by_default(call_, *this);
    if (std::exchange(may_tune_, false)) {
      if (const ak_kernel* tuned = tuned_kernel(call_.op(), context_, *this, launch.types))
        variant_ = tuned->variant;
    }
    if (!variant_.empty() && base_variant(variant_) != launch.variant) return {};
    return variant_.empty() ? launch.variant : variant_;
  }

  bool add(const ak_launch& launch) {
    const bool is_check =
        launch.view_count > 0 && launch.views[launch.view_count - 1].operand == AK_VIEW_INDEX_FAULT;
    const bool prepares = is_check || launch.prepares != 0;
    const ak_op& op = launch.op != nullptr ? *launch.op : call_.op();
    const std::string_view variant = prepares ? launch.variant : variant_for(launch);
    if (variant.empty()) return false;
    const ak_kernel* kernel = find_kernel(op, backend, context_.cpu_level(), variant, launch.types);
    if (kernel == nullptr) {
      omitted_ = omission_for(op, backend, launch.types);
      return false;
    }
    if (!enable_level(kernel->cpu_level)) return false;
    found_kernel_ |= !prepares;
    if ((launch.view_names == nullptr && launch.view_count != kernel->buffer_count) ||
        (launch.scalar_names == nullptr && launch.scalar_count != kernel->scalar_count)) {
      fail(AK_INTERNAL_ERROR, kernel->name, " takes ", kernel->buffer_count, " views and ",
           kernel->scalar_count, " scalars; got ", launch.view_count, " and ", launch.scalar_count);
    }
    Step step;
    step.kernel = kernel;
    step.threads = std::clamp(launch.threads, 1, context_.threads().size());
    step.scalars.reserve(kernel->scalar_count);
    ArgumentFinder scalars{*kernel, launch.scalar_names, launch.scalar_count};
    for (int i = 0; i < kernel->scalar_count; ++i)
      step.scalars.push_back(launch.scalars[scalars.next(kernel->scalar_names[i])]);
    step.bindings.reserve(kernel->buffer_count);
    ArgumentFinder views{*kernel, launch.view_names, launch.view_count};
    for (int i = 0; i < kernel->buffer_count; ++i) {
      const ak_kernel_buffer& declared = kernel->buffers[i];
      const ak_view& view = launch.views[views.next(declared.name)];
      if (view.rank > declared.rank) return false;
      check_view(*kernel, view, declared.dtype);
      step.bindings.push_back(bind(view, declared.dtype));
      if (view.operand == AK_VIEW_TEMPORARY) make_room_for(view, declared.dtype);
      // A driver wants some buffer for each argument.
      if (view.operand == AK_VIEW_UNUSED) step.bindings.back().operand = call_.op().input_count;
    }
    if (!(request_.on_device ? dry_run_on_device(step) : dry_run_on_cpu(step))) return false;
    if (is_check && request_.load_kernels) step.index_fault = context_.index_fault().memory();
    program_.checks_on_device |= is_check;
    if (!prepares) program_.main_kernel = kernel;
    program_.steps.push_back(std::move(step));
    return true;
  }

  void make_room_for(const ak_view& view, DLDataType type) {
    const int64_t end = view.offset + span_of(view.extents, view.strides, view.rank).high + 1;
    program_.temporary_bytes =
        std::max(program_.temporary_bytes, round_up(end * (type.bits / 8), Memory::kAlignment));
  }

  bool dry_run_on_cpu(Step& step) {
    CpuDryRun dry_run;
    if (step.call(dry_run, kDLCPU, {}) != 0) return false;
    step.scratch = dry_run.layout();
    if (const size_t bytes = step.scratch.total(step.threads)) {
      program_.scratch_bytes = std::max(program_.scratch_bytes, bytes + kScratchAlignment);
    }
    return true;
  }

  bool dry_run_on_device(Step step) {
    // With no addresses, a binding's offset is all that the kernel sees of its alignment.
    for (size_t i = 0; i < step.bindings.size(); ++i) {
      const int32_t operand = step.bindings[i].operand;
      if (operand < 0 || ((request_.misaligned >> operand) & 1) == 0) continue;
      step.bindings[i].byte_offset = step.kernel->buffers[i].dtype.bits / 8;
    }
    DeviceDryRun dry_run(context_, *step.kernel, request_.load_kernels);
    const int result = step.call(dry_run, context_.place().device_type, {});
    if (dry_run.status != AK_OK) {
      refusal_ = Error(dry_run.status, dry_run.message.data());
    }
    if (result != 0) return false;
    program_.device_scratch_bytes =
        std::max(program_.device_scratch_bytes, dry_run.temporaries.bytes());
    return true;
  }

  Context& context_;
  const BoundCall& call_;
  const PlanRequest& request_;
  std::string_view variant_;  // If not empty, the only one allowed.
  bool may_tune_;
  Program program_;
  std::optional<Error> refusal_;  // Why the device turned down the last variant offered.
  std::optional<Error> defect_;
  const char* omitted_ = nullptr;  // Why the build lacks a variant that was offered.
  bool found_kernel_ = false;
};

}  // namespace

Program plan_program(Context& context, const BoundCall& call, const PlanRequest& request) {
  for (int operand = call.op().input_count; operand < call.operand_count(); ++operand) {
    if (is_empty(*call.tensor(operand))) continue;
    ProgramPlanner planner(context, call, request, true);
    try {
      return planner.run(call.op().plan);
    } catch (const Error&) {
      if (!planner.followed_table()) throw;
    }
    // A table's choice need not fit every call of its class.
    return ProgramPlanner(context, call, request).run(call.op().plan);
  }
  return {};
}

Program plan_packing(Context& context, const BoundCall& call, bool on_device, ak_tensor& storage) {
  PlanRequest request;
  request.on_device = on_device;
  return ProgramPlanner(context, call, request).run(call.op().pack, &storage);
}

}  // namespace autokernel::runtime
