// What ggml sees: one registry entry, with one device, whose back ends run graphs.
#include <unistd.h>

#include "src/adapters/ggml/buffers.h"
#include "src/adapters/ggml/executor.h"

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
    Executor& executor =
        backend.executors.try_emplace(backend.threads, backend.threads).first->second;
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
  handle.iface.get_name = [](ggml_backend_t) { return kName; };
  handle.iface.free = [](ggml_backend_t each) { delete &Backend::of(each); };
  handle.iface.graph_compute = compute;
  return &handle;
}

bool supports(ggml_backend_dev_t /*own*/, const ggml_tensor* node) {
  try {
    return claims(*node);
  } catch (const std::exception&) {
    return false;
  }
}

// Most of what is not free is the file cache, which the system gives up.
void memory(ggml_backend_dev_t /*own*/, size_t* free, size_t* total) {
  *free = *total =
      static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

// As an integrated GPU, it gets whole layers with their cache, unless there is a real one.
// Weights are packed, so a mapped file would only double them.
void properties(ggml_backend_dev_t own, ggml_backend_dev_props* result) {
  *result = {};
  result->name = kName;
  result->description = own->iface.get_description(own);
  result->type = own->iface.get_type(own);
  memory(own, &result->memory_free, &result->memory_total);
}

void set_threads(ggml_backend_t backend, int count) { Backend::of(backend).threads = count; }

void set_abort_callback(ggml_backend_t backend, ggml_abort_callback callback, void* user) {
  Backend::of(backend).is_cancelled = callback, Backend::of(backend).user = user;
}

ggml_backend_buffer_type_t* extra_buffer_types(ggml_backend_dev_t /*own*/) {
  static std::array<ggml_backend_buffer_type_t, 2> types{packed_buffer_type(), nullptr};
  return types.data();
}

void* function_named(ggml_backend_reg_t /*own*/, const char* text) {
  const std::string_view name = text;
  if (name == "ggml_backend_set_n_threads") return reinterpret_cast<void*>(set_threads);
  if (name == "ggml_backend_set_abort_callback") return reinterpret_cast<void*>(set_abort_callback);
  if (name == "ggml_backend_dev_get_extra_bufts")
    return reinterpret_cast<void*>(extra_buffer_types);
  return nullptr;
}

ggml_backend_reg_t registry_entry() {
  static ggml_backend_reg entry{
      GGML_BACKEND_API_VERSION,
      {[](ggml_backend_reg_t) { return kName; }, [](ggml_backend_reg_t) { return size_t{1}; },
       [](ggml_backend_reg_t, size_t) { return device(); }, function_named},
      nullptr};
  return &entry;
}

}  // namespace

ggml_backend_dev_t device() {
  static ggml_backend_device own = [] {
    ggml_backend_device made{};
    made.reg = registry_entry();
    made.iface.get_name = [](ggml_backend_dev_t) { return kName; };
    made.iface.get_description = [](ggml_backend_dev_t) { return "AutoKernel on the CPU"; };
    made.iface.get_memory = memory;
    made.iface.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_IGPU; };
    made.iface.get_props = properties;
    made.iface.init_backend = start_backend;
    made.iface.get_buffer_type = [](ggml_backend_dev_t) { return plain_buffer_type(); };
    made.iface.supports_op = supports;
    made.iface.supports_buft = [](ggml_backend_dev_t, ggml_backend_buffer_type_t type) {
      return type == packed_buffer_type() || ggml_backend_buft_is_host(type);
    };
    return made;
  }();
  return &own;
}

}  // namespace autokernel::ggml

extern "C" __attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_init() {
  using namespace autokernel::ggml;
  const std::string problem = incompatibility();
  if (problem.empty()) return device()->reg;
  complain(problem);
  return nullptr;
}
