#include "src/adapters/onnxruntime/devices.h"

#include "src/adapters/onnxruntime/session_pool.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace autokernel::onnx {
namespace {

// On the session's threads.
Context opened(const Settings& settings, ContextOptions options) {
  const int32_t threads = settings.threads > 0
                              ? settings.threads
                              : Context(ContextOptions(AK_BACKEND_CPU)).device().compute_units;
  const ak_thread_pool pool{sizeof pool, threads, session_parallel_for, nullptr};
  options.thread_pool = &pool;
  options.fallback = AK_FALLBACK_NEVER;
  return Context(options);
}

std::optional<Context> gpu_for(const Settings& settings, const CudaAllocator* allocator,
                               std::string& fallback_reason) {
  ContextOptions options(allocator != nullptr ? AK_BACKEND_CUDA : settings.backend);
  if (settings.stream != nullptr && options.backend != AK_BACKEND_CUDA)
    reject("option stream needs the cuda back end");
  if (options.backend == AK_BACKEND_CPU) return std::nullopt;
  const std::string device = allocator != nullptr ? concat(allocator->index()) : settings.device;
  options.device = device.c_str();
  // The default stream comes after whatever has filled the caller's device memory on it.
  const ak_handles stream{sizeof stream, nullptr, settings.stream};
  if (allocator != nullptr || settings.stream != nullptr) options.borrow = &stream;
  try {
    Context gpu = opened(settings, options);
    if (gpu.device().backend != AK_BACKEND_CPU) return gpu;
  } catch (const Error& error) {
    const bool is_the_devices =
        error.status() != AK_INVALID_ARGUMENT && error.status() != AK_INTERNAL_ERROR;
    if (!settings.fallback || allocator != nullptr || !is_the_devices) throw;
    fallback_reason = error.what();
  }
  return std::nullopt;
}

Network empty_network(const Context& context, const Context& cpu) {
  NetworkOptions options;
  options.fallback = cpu.get();
  return {context, Graph(), options};
}

}  // namespace

Devices::Devices(const Settings& settings, const CudaAllocator* allocator)
    : cpu(opened(settings, ContextOptions(AK_BACKEND_CPU))),
      gpu(gpu_for(settings, allocator, fallback_reason)),
      memory(empty_network(chosen(), cpu)) {}

void trim_heap() {
#ifdef __GLIBC__  // Other C libraries unmap large blocks at once.
  malloc_trim(0);
#endif
}

}  // namespace autokernel::onnx
