// What ggml sees: one registry entry, whose devices' back ends run graphs.
#include <unistd.h>

#include "src/adapters/ggml/buffers.h"
#include "src/adapters/ggml/executor.h"
#include "src/adapters/ggml/round_trip.h"

namespace autokernel::ggml {
namespace {

struct Backend {
  static Backend& of(ggml_backend_t backend) { return *static_cast<Backend*>(backend->context); }

  ggml_backend handle{};
  int threads = GGML_DEFAULT_N_THREADS;
  ggml_abort_callback is_cancelled = nullptr;
  void* user = nullptr;
  std::map<int, Executor> executors;  // llama.cpp has one count for prompts, and one for tokens.
};

ggml_status compute(ggml_backend_t handle, ggml_cgraph* graph) {
  Backend& backend = Backend::of(handle);
  try {
    Device& device = Device::of(handle->device);
    const int threads = device.is_cpu() ? backend.threads : 0;
    Executor& executor = backend.executors.try_emplace(threads, device, threads).first->second;
    return executor.run(*graph, backend.is_cancelled, backend.user) ? GGML_STATUS_SUCCESS
                                                                    : GGML_STATUS_ABORTED;
  } catch (const std::exception& error) {
    complain(error.what());
    return GGML_STATUS_FAILED;
  }
}

ggml_backend_t start_backend(ggml_backend_dev_t own, const char* /*options*/) {
  static ggml_guid guid = {0x6b, 0x1f, 0xc4, 0x52, 0x9e, 0x07, 0x4d, 0xa3,
                           0xb8, 0x35, 0xe1, 0x70, 0x2c, 0xd9, 0x46, 0x8a};
  auto* backend = new Backend;
  ggml_backend& handle = backend->handle;
  handle.guid = &guid, handle.device = own, handle.context = backend;
  handle.iface.get_name = [](ggml_backend_t each) { return Device::of(each->device).name.c_str(); };
  handle.iface.free = [](ggml_backend_t each) { delete &Backend::of(each); };
  handle.iface.graph_compute = compute;
  return &handle;
}

bool claims(ggml_backend_dev_t own, const ggml_tensor* node) {
  try {
    if (is_free(*node)) return true;
    Device& device = Device::of(own);
    // A node that writes into another tensor must run where that lies, by a round trip if need be.
    if (const ggml_tensor* changed = node->view_src; !device.is_cpu() && changed != nullptr) {
      if (lies_on(own, *changed)) return true;
      if (!is_free(*changed)) return claims(own, changed);
    }
    const std::optional<Call> call = claimed_call_for(*node);
    return call && (device.is_cpu() || runs_on(device.context(), *call));
  } catch (const std::exception&) {
    return false;
  }
}

void memory(ggml_backend_dev_t own, size_t* free, size_t* total) {
  if (const Device& device = Device::of(own); !device.is_cpu()) {
    *total = device.gpu->memory_bytes;
    *free = *total - std::min(*total, device.bytes_held.load());
    return;
  }
  // Most of what is not free is the file cache, which the system gives up.
  *free = *total =
      static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

// Weights are packed, so a mapped file would only double them.
void properties(ggml_backend_dev_t own, ggml_backend_dev_props* result) {
  *result = {};
  result->name = own->iface.get_name(own);
  result->description = own->iface.get_description(own);
  result->type = own->iface.get_type(own);
  memory(own, &result->memory_free, &result->memory_total);
}

void set_threads(ggml_backend_t backend, int count) { Backend::of(backend).threads = count; }

void set_abort_callback(ggml_backend_t backend, ggml_abort_callback callback, void* user) {
  Backend::of(backend).is_cancelled = callback, Backend::of(backend).user = user;
}

ggml_backend_buffer_type_t* extra_buffer_types(ggml_backend_dev_t own) {
  return Device::of(own).extra_types.data();
}

void* function_named(ggml_backend_reg_t /*own*/, const char* text) {
  const std::string_view name = text;
  if (name == "ggml_backend_set_n_threads") return reinterpret_cast<void*>(set_threads);
  if (name == "ggml_backend_set_abort_callback") return reinterpret_cast<void*>(set_abort_callback);
  if (name == "ggml_backend_dev_get_extra_bufts")
    return reinterpret_cast<void*>(extra_buffer_types);
  return nullptr;
}

void define(Device& device, ggml_backend_reg_t entry) {
  ggml_backend_device& made = device.handle;
  made.reg = entry;
  made.iface.get_name = [](ggml_backend_dev_t own) { return Device::of(own).name.c_str(); };
  made.iface.get_description = [](ggml_backend_dev_t own) {
    return Device::of(own).description.c_str();
  };
  made.iface.get_memory = memory;
  // As an integrated GPU, the CPU gets whole layers with their cache, unless there is a real one.
  made.iface.get_type = [](ggml_backend_dev_t own) {
    return Device::of(own).is_cpu() ? GGML_BACKEND_DEVICE_TYPE_IGPU : GGML_BACKEND_DEVICE_TYPE_GPU;
  };
  made.iface.get_props = properties;
  made.iface.init_backend = start_backend;
  made.iface.get_buffer_type = [](ggml_backend_dev_t own) { return &Device::of(own).plain; };
  made.iface.supports_op = claims;
  made.iface.supports_buft = [](ggml_backend_dev_t own, ggml_backend_buffer_type_t type) {
    return type->device == own || (Device::of(own).is_cpu() && ggml_backend_buft_is_host(type));
  };
  define_buffer_types(device);
}

// It is never freed, since ggml may use it while the process exits.
struct Entry {
  static std::deque<Device>& devices_of(ggml_backend_reg_t own) {
    return static_cast<Entry*>(own->context)->devices;
  }

  Entry() {
    for (Device& device : devices) define(device, &handle);
  }

  std::deque<Device> devices = find_devices();
  ggml_backend_reg handle{
      GGML_BACKEND_API_VERSION,
      {[](ggml_backend_reg_t) { return kName; },
       [](ggml_backend_reg_t own) { return devices_of(own).size(); },
       [](ggml_backend_reg_t own, size_t index) { return &devices_of(own)[index].handle; },
       function_named},
      this};
};

}  // namespace
}  // namespace autokernel::ggml

extern "C" __attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_init() {
  using namespace autokernel::ggml;
  const std::string problem = incompatibility();
  if (!problem.empty()) {
    complain(problem);
    return nullptr;
  }
  static auto* const entry = new Entry;
  return &entry->handle;
}
