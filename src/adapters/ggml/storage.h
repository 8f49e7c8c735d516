// The memory behind one of ggml's buffers.
#pragma once

#include <map>

#include "src/adapters/ggml/devices.h"

namespace autokernel::ggml {

constexpr size_t kAlignment = 256;

// `size` bytes at one of ggml's addresses. Each matrix is packed into the place that ggml gave it.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  static Storage& of(ggml_backend_buffer_t buffer) {
    return *static_cast<Storage*>(buffer->context);
  }

  virtual void* base() const = 0;

  // A view at one of ggml's addresses, as kernels take it.
  virtual Tensor located(const Tensor& view) const = 0;

  virtual void write(void* address, const void* source, size_t size) = 0;
  virtual void read(const void* address, void* destination, size_t size) = 0;

  // Packs host `blocks` into `size` bytes, and describes the result at `address`.
  virtual Tensor pack(const Tensor& blocks, const char* encoding, void* address, size_t size) = 0;

  // The CPU's, for packing and unpacking.
  virtual const Context& host() = 0;

  std::mutex mutex;
  std::map<const void*, Tensor> packed;  // By address.
};

std::unique_ptr<Storage> host_storage(size_t bytes);
std::unique_ptr<Storage> gpu_storage(Device& device, size_t bytes);

}  // namespace autokernel::ggml
