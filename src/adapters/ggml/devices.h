// What the plug-in offers: the CPU, and then any GPUs.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "src/adapters/ggml/host.h"

namespace autokernel::ggml {

class Device {
 public:
  // With no `info`, it is the CPU.
  explicit Device(const std::optional<ak_device_info>& info);

  static Device& of(ggml_backend_dev_t handle) { return *static_cast<Device*>(handle->context); }

  bool is_cpu() const { return !gpu; }

  // A GPU's, which the first call opens. All its buffers and back ends share one queue.
  const Context& context();

  const std::optional<ak_device_info> gpu;
  const std::string name, packed_name, description;
  ggml_backend_device handle{};
  ggml_backend_buffer_type plain{};   // Tensors as ggml lays them out.
  ggml_backend_buffer_type packed{};  // Quantised matrices are packed as they are written.
  std::array<ggml_backend_buffer_type_t, 2> extra_types{&packed, nullptr};
  std::atomic<size_t> bytes_held{0};

 private:
  std::mutex mutex_;
  std::optional<Context> context_;
};

std::deque<Device> find_devices();

}  // namespace autokernel::ggml
