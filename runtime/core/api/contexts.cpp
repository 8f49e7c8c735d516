#include "runtime/core/backend.h"
#include "runtime/core/context.h"
#include "runtime/core/cpu/features.h"

using namespace autokernel;
using namespace autokernel::runtime;

const char* ak_backend_name(ak_backend backend) {
  const Backend* found = find_backend([&](const Backend& each) { return each.id == backend; });
  if (found != nullptr) return found->name;
  return backend == AK_BACKEND_AUTO ? "auto" : "unknown";
}

const char* ak_cpu_level_name(ak_cpu_level level) {
  return static_cast<size_t>(level) < kCpuLevels.size() ? kCpuLevels[level].name : "unknown";
}

int32_t ak_backend_count() { return static_cast<int32_t>(Backends().end() - Backends().begin()); }
int32_t ak_cpu_level_count() { return kCpuLevels.size() - 1; }
uint64_t ak_cpu_features() { return cpu_features(); }

uint64_t ak_cpu_level_features(ak_cpu_level level) {
  return static_cast<size_t>(level) < kCpuLevels.size() ? kCpuLevels[level].features : ~uint64_t{0};
}

const char* ak_event_name(ak_event_kind kind) {
  constexpr std::array<const char*, 7> names{"unknown", "allocate", "upload",  "download",
                                             "build",   "launch",   "fallback"};
  return names[static_cast<size_t>(kind) < names.size() ? kind : 0];
}

int ak_cpu_supports(ak_cpu_level level) {
  return (ak_cpu_level_features(level) & ~cpu_features()) == 0 ? 1 : 0;
}

ak_status ak_list_devices(void (*visit)(const ak_device_info* device, void* user), void* user) {
  return guarded([&] {
    present(visit, "visit");
    for (const ak_device_info& device : list_devices()) visit(&device, user);
  });
}

ak_status ak_context_create(const ak_context_options* options, ak_context** context) {
  return guarded([&] {
    present(context, "context") = nullptr;
    constexpr size_t kLeast = AK_SIZE_THROUGH(ak_context_options, log);
    *context = new ak_context{std::make_shared<Context>(
        options != nullptr ? completed(options, "options", kLeast) : ak_context_options{})};
  });
}

ak_status ak_context_on_queue(ak_context* context, void* queue, ak_context** result) {
  return guarded([&] {
    present(result, "result") = nullptr;
    *result = new ak_context{std::make_shared<Context>(*present(context, "context").state, queue)};
  });
}

ak_status ak_context_share(ak_context* context, ak_context** result) {
  return guarded([&] {
    present(result, "result") = nullptr;
    *result = new ak_context{present(context, "context")};
  });
}

const char* ak_context_fallback_reason(const ak_context* context) {
  return context != nullptr ? context->state->fallback_reason().c_str() : "";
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
