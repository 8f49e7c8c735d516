#include "program.h"

#include <exception>

namespace autokernel::runtime {
namespace {

class DeviceHost final : public KernelHost {
 public:
  DeviceHost(Context& context, const ak_kernel& kernel, bool& launched)
      : context_(context), kernel_(kernel), launched_(launched) {}

  // An exception cannot pass through generated code, so it waits here.
  int launch(const GpuLaunch& launch) noexcept override {
    try {
      context_.tracer().record(AK_EVENT_LAUNCH, kernel_.backend, [&](ak_event& event) {
        context_.device()->launch(kernel_, launch);
        launched_ = true;
        if (!context_.tracer().enabled()) return;
        context_.device()->synchronize();
        event.kernel = kernel_.name;
        std::copy(launch.grid.begin(), launch.grid.end(), event.grid);
        std::copy(launch.group.begin(), launch.group.end(), event.group);
      });
      return 0;
    } catch (...) {
      failure_ = std::current_exception();
      return kKernelRefused;
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  Context& context_;
  const ak_kernel& kernel_;
  bool& launched_;
  std::exception_ptr failure_;
};

void require_success(int result, const ak_kernel& kernel) {
  if (result != 0) fail(AK_INTERNAL_ERROR, kernel.name, " refused a call that it had accepted");
}

}  // namespace

int Step::call(KernelHost& host, DLDeviceType place, const Addresses& addresses) const {
  std::array<KernelBuffer, AK_MAX_KERNEL_BUFFERS> buffers;
  std::array<void*, 1 + AK_MAX_KERNEL_BUFFERS + AK_MAX_KERNEL_SCALARS> arguments;
  KernelHost* user_context = &host;
  size_t count = 0;
  arguments[count++] = static_cast<void*>(&user_context);
  for (size_t i = 0; i < bindings.size(); ++i) {
    const Binding& binding = bindings[i];
    const ak_address address = addresses[binding.operand];
    const uint64_t position = position_of(place, address) + binding.byte_offset;
    const uint64_t device =
        has_addresses(place) ? position : reinterpret_cast<uintptr_t>(address.data);
    const ak_kernel_buffer& declared = kernel->buffers[i];
    buffers[i] = {
        device, nullptr, position, 0, declared.dtype, declared.rank, binding.dimensions.data(),
        nullptr};
    arguments[count++] = &buffers[i];
  }
  for (const ak_scalar& scalar : scalars) arguments[count++] = const_cast<ak_scalar*>(&scalar);
  return kernel->entry(arguments.data());
}

void Program::run_on_device(Context& context, const Addresses& addresses, bool& launched) const {
  for (const Step& step : steps) {
    DeviceHost host(context, *step.kernel, launched);
    const int result = step.call(host, context.place().device_type, addresses);
    host.rethrow();
    require_success(result, *step.kernel);
  }
}

void Program::run_on_cpu(Context& context, const Addresses& addresses, void* scratch) const {
  auto* aligned =
      reinterpret_cast<char*>(round_up(reinterpret_cast<uintptr_t>(scratch), kScratchAlignment));
  for (const Step& step : steps) {
    context.tracer().record(AK_EVENT_LAUNCH, AK_BACKEND_CPU, [&](ak_event& event) {
      CpuHost host(context.threads(), step.threads, aligned, step.scratch);
      require_success(step.call(host, kDLCPU, addresses), *step.kernel);
      event.kernel = step.kernel->name;
      event.grid[0] = std::max(host.task_count(), 1);
      event.group[0] = std::min(step.threads, event.grid[0]);
      event.grid[1] = event.grid[2] = event.group[1] = event.group[2] = 1;
    });
  }
}

}  // namespace autokernel::runtime
