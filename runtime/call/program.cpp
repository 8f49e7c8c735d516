#include "runtime/call/program.h"

#include <exception>

namespace autokernel::runtime {
namespace {

class DeviceHost final : public KernelHost {
 public:
  DeviceHost(Device& device, const Tracer& tracer, const ak_kernel& kernel,
             DeviceTemporaries temporaries, bool& launched)
      : device_(device),
        tracer_(tracer),
        kernel_(kernel),
        temporaries_(temporaries),
        launched_(launched) {}

  int place_temporary(KernelBuffer& buffer) noexcept override {
    return temporaries_.place(buffer) ? 0 : kKernelRefused;
  }

  // An exception cannot pass through generated code, so it waits here.
  int launch(const GpuLaunch& launch) noexcept override {
    try {
      tracer_.record(AK_EVENT_LAUNCH, kernel_.backend, [&](ak_event& event) {
        device_.launch(kernel_, launch);
        launched_ = true;
        if (tracer_.timing() && device_.queue_state() != QueueState::kCapturing)
          device_.synchronize();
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
  Device& device_;
  const Tracer& tracer_;
  const ak_kernel& kernel_;
  DeviceTemporaries temporaries_;
  bool& launched_;
  std::exception_ptr failure_;
};

void require_success(int result, const ak_kernel& kernel) {
  if (result != 0) fail(AK_INTERNAL_ERROR, kernel.name, " refused a call that it had accepted");
}

void locate(KernelBuffer& buffer, DLDeviceType place, ak_address address) {
  buffer.host = position_of(place, address);
  buffer.device = has_addresses(place) ? buffer.host : reinterpret_cast<uintptr_t>(address.data);
}

}  // namespace

bool DeviceTemporaries::place(KernelBuffer& buffer) {
  const size_t element = buffer.dtype.bits / 8;
  double count = 1;
  for (int axis = 0; axis < buffer.rank; ++axis) {
    // Strides may have padding, and any order. If one has overflowed, the one before is past the
    // limit.
    const KernelDimension& dimension = buffer.dimensions[axis];
    count = std::max(count, static_cast<double>(dimension.stride) * std::max(dimension.extent, 1));
  }
  const size_t before = has_addresses(place_) ? 0 : bytes_ / element;
  if (count + static_cast<double>(before) > AK_MAX_ELEMENTS) return false;
  locate(buffer, place_, {block_, bytes_});
  // Halide may load a few elements past the end of what it allocated itself.
  bytes_ += round_up(static_cast<size_t>(count) * element + kWideAlignment, Memory::kAlignment);
  return true;
}

int Step::call(KernelHost& host, DLDeviceType place, const Addresses& addresses,
               void* temporary) const {
  std::array<KernelBuffer, AK_MAX_KERNEL_BUFFERS> buffers;
  std::array<void*, 1 + AK_MAX_KERNEL_BUFFERS + AK_MAX_KERNEL_SCALARS> arguments;
  KernelHost* user_context = &host;
  size_t count = 0;
  arguments[count++] = static_cast<void*>(&user_context);
  for (size_t i = 0; i < bindings.size(); ++i) {
    const Binding& binding = bindings[i];
    const ak_address address = binding.operand == AK_VIEW_INDEX_FAULT ? ak_address{index_fault, 0}
                               : binding.operand == AK_VIEW_TEMPORARY ? ak_address{temporary, 0}
                                                                      : addresses[binding.operand];
    const ak_kernel_buffer& declared = kernel->buffers[i];
    buffers[i] = {0,      nullptr, 0, 0, declared.dtype, declared.rank, binding.dimensions.data(),
                  nullptr};
    locate(buffers[i], place, {address.data, address.byte_offset + binding.byte_offset});
    arguments[count++] = &buffers[i];
  }
  for (const ak_scalar& scalar : scalars) arguments[count++] = const_cast<ak_scalar*>(&scalar);
  return kernel->entry(arguments.data());
}

void Program::run_on_device(Context& context, const Addresses& addresses, bool& launched) const {
  Device& device = *context.device();
  const QueueState state =
      device_scratch_bytes > 0 || checks_on_device ? device.queue_state() : QueueState::kOrdered;
  // The queue's order lets the next call have this block at once. A graph may run at any time, so
  // it keeps one of its own.
  const bool captured = state == QueueState::kCapturing;
  const Memory::Lease lent(context.device_memory(), captured ? 0 : device_scratch_bytes);
  void* scratch = captured ? context.device_memory().keep(device_scratch_bytes) : lent.data();
  enqueue(device, context.tracer(), context.place().device_type, addresses, scratch, launched);
  if (checks_on_device) context.index_fault().expect(captured);
  if (state == QueueState::kOrderedPerThread) device.synchronize();
}

void Program::enqueue(Device& device, const Tracer& tracer, DLDeviceType place,
                      const Addresses& addresses, void* scratch, bool& launched) const {
  for (const Step& step : steps) {
    DeviceHost host(device, tracer, *step.kernel, {place, scratch, temporary_bytes}, launched);
    const int result = step.call(host, place, addresses, scratch);
    host.rethrow();
    require_success(result, *step.kernel);
  }
}

void Program::run_on_cpu(Context& context, const Addresses& addresses, void* scratch) const {
  auto* aligned =
      reinterpret_cast<char*>(round_up(reinterpret_cast<uintptr_t>(scratch), kScratchAlignment));
  for (const Step& step : steps) {
    context.tracer().record(AK_EVENT_LAUNCH, AK_BACKEND_CPU, [&](ak_event& event) {
      CpuHost host(context.threads(), step.threads, aligned + temporary_bytes, step.scratch);
      require_success(step.call(host, kDLCPU, addresses, aligned), *step.kernel);
      event.kernel = step.kernel->name;
      event.grid[0] = std::max(host.task_count(), 1);
      event.group[0] = std::min(step.threads, event.grid[0]);
      event.grid[1] = event.grid[2] = event.group[1] = event.group[2] = 1;
    });
  }
}

}  // namespace autokernel::runtime
