#include "context.h"
#include "cpu/features.h"

using namespace autokernel;
using namespace autokernel::runtime;

const char* ak_backend_name(ak_backend backend) {
  constexpr std::array<const char*, 5> names{"auto", "cpu", "opencl", "cuda", "metal"};
  return static_cast<size_t>(backend) < names.size() ? names[backend] : "unknown";
}

const char* ak_cpu_level_name(ak_cpu_level level) {
  constexpr std::array<const char*, 5> names{"best", "baseline", "avx2", "avx512", "avx512vbmi"};
  return static_cast<size_t>(level) < names.size() ? names[level] : "unknown";
}

const char* ak_event_name(ak_event_kind kind) {
  constexpr std::array<const char*, 7> names{"unknown", "allocate", "upload",  "download",
                                             "build",   "launch",   "fallback"};
  return names[static_cast<size_t>(kind) < names.size() ? kind : 0];
}

int ak_cpu_supports(ak_cpu_level level) { return level <= best_cpu_level() ? 1 : 0; }

ak_status ak_list_devices(void (*visit)(const ak_device_info* device, void* user), void* user) {
  return guarded([&] {
    present(visit, "visit");
    for (const ak_device_info& device : list_devices()) visit(&device, user);
  });
}

ak_status ak_context_create(const ak_context_options* options, ak_context** context) {
  return guarded([&] {
    present(context, "context") = nullptr;
    const ak_context_options defaults{};
    *context = new ak_context{
        std::make_shared<Context>(options != nullptr ? sized(options, "options") : defaults)};
  });
}

ak_status ak_context_on_queue(ak_context* context, void* queue, ak_context** result) {
  return guarded([&] {
    present(result, "result") = nullptr;
    *result = new ak_context{std::make_shared<Context>(*present(context, "context").state, queue)};
  });
}

void ak_context_destroy(ak_context* context) { delete context; }

const ak_device_info* ak_context_device(const ak_context* context) {
  return context != nullptr ? &context->state->info() : nullptr;
}

ak_handles ak_context_handles(const ak_context* context) {
  const Device* device = context != nullptr ? context->state->device() : nullptr;
  return device != nullptr ? device->handles() : ak_handles{sizeof(ak_handles), nullptr, nullptr};
}

ak_status ak_synchronize(ak_context* context) {
  return guarded([&] {
    Context& state = *present(context, "context").state;
    state.forbid_capture("waiting");
    state.synchronize();
  });
}
