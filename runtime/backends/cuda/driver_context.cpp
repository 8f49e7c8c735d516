#include "runtime/backends/cuda/driver_context.h"

#include "autokernel/op.hpp"
#include "runtime/backends/cuda/early_start.h"

namespace autokernel::runtime::cuda {

DriverContext::DriverContext(const Api& api, int device, Handle borrowed,
                             const ak_device_info& info, const Tracer& tracer)
    : api_(api),
      tracer_(tracer),
      device_(device),
      shared_bytes_(static_cast<int>(info.shared_memory_bytes)),
      can_start_early_(info.capability >= 90 && api.launch_with != nullptr),
      is_primary_(borrowed == nullptr),
      handle_(borrowed) {
  if (is_primary_) api.check(api.primary_retain(&handle_, device), "cuDevicePrimaryCtxRetain");
}

DriverContext::~DriverContext() {
  enter_quietly([&] {
    if (has_borrowed_streams_ && has_modules_) api_.context_synchronize();
    kernels_.clear();
  });
  if (is_primary_) api_.primary_release(device_);
}

// The driver keeps its own disk cache of compiled PTX.
DriverContext::Module DriverContext::build(const ak_kernel& kernel) {
  Handle module = nullptr;
  std::string ptx = unpacked(kernel.source);
  const bool starts_early = can_start_early_ && prepare_for_early_start(ptx);
  tracer_.record(AK_EVENT_BUILD, AK_BACKEND_CUDA, [&](ak_event& event) {
    event.kernel = kernel.name;
    event.detail = "compiled";
    std::array<char, AK_MESSAGE_SIZE> log{};
    std::array<int, 2> options{kJitErrorLog, kJitErrorLogBytes};
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
    const RelaxedCapture relaxed(api_);
    const Result result =
        api_.module_load(&module, ptx.c_str(), options.size(), options.data(), values.data());
    api_.check(result, concat("building ", kernel.name, ": cuModuleLoadDataEx").c_str(),
               log.data());
  });
  has_modules_ = true;
  return {{module, api_.module_unload}, starts_early};
}

const DriverContext::Function& DriverContext::function(const ak_kernel& kernel, const char* name) {
  const auto find = [&](const Module& module) {
    Function found;
    found.starts_early = module.starts_early;
    api_.check(api_.module_function(&found.handle, module.handle.get(), name),
               "cuModuleGetFunction", kernel.name);
    api_.check(
        api_.function_attribute(&found.max_group_size, kFunctionMaxThreadsPerBlock, found.handle),
        "cuFuncGetAttribute", kernel.name);
    if (shared_bytes_ > kSharedBytesWithoutOptingIn) {
      api_.check(
          api_.set_function_attribute(found.handle, kFunctionMaxDynamicSharedBytes, shared_bytes_),
          "cuFuncSetAttribute", kernel.name);
    }
    return found;
  };
  return kernels_.function(kernel, name, [&] { return build(kernel); }, find);
}

}  // namespace autokernel::runtime::cuda
