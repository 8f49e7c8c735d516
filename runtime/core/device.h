// What a GPU back end implements.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "autokernel/error.hpp"
#include "autokernel/op.h"
#include "runtime/core/kernel_host.h"
#include "runtime/core/trace.h"

namespace autokernel::runtime {

// The widest access that a GPU kernel makes.
constexpr uint64_t kWideAlignment = 16;

enum class QueueState : uint8_t {
  kOrdered,
  kOrderedPerThread,  // Each thread's work is in order, but may overtake another thread's.
  kCapturing          // Work is recorded in a graph, to run at any later time.
};

// Launches that a device can repeat at the cost of one.
class Recording {
 public:
  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  virtual ~Recording() = default;

  virtual void replay() = 0;
};

class Device;

// Work in parts, each of which need only follow some earlier ones.
struct Branches {
  std::vector<std::vector<int>> dependencies;
  std::function<void(Device&, size_t part)> enqueue;
};

// Thread-safe. Failures throw Error.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;

  // Both run after enqueued work, and return finished.
  virtual void upload(const void* source, ak_address destination, size_t bytes) = 0;
  virtual void download(ak_address source, void* destination, size_t bytes) = 0;

  // For memory that no work uses yet. It is allowed while the queue is being captured.
  virtual void upload_aside(const void* source, ak_address destination, size_t bytes) {
    upload(source, destination, bytes);
  }

  // Where the driver can tell, rejects memory that is not this device's or ends before `end`.
  virtual void check_memory(const char* /*name*/, void* /*memory*/, uint64_t /*end*/) {}

  // Builds the kernel if need be, and checks that this launch of it would be accepted.
  virtual void load(const ak_kernel& kernel, const GpuLaunch& launch) = 0;
  virtual void launch(const ak_kernel& kernel, const GpuLaunch& launch) = 0;
  virtual void synchronize() = 0;

  virtual ak_handles handles() const noexcept = 0;
  virtual QueueState queue_state() noexcept { return QueueState::kOrdered; }

  // Records what is enqueued on a device that it gives. Null if there is no such thing.
  virtual std::unique_ptr<Recording> record(const std::function<Branches()>& /*prepare*/) {
    return nullptr;
  }

  // This device and its built kernels, on one of the caller's queues.
  virtual std::unique_ptr<Device> on_queue(void* queue) = 0;
};

struct DeviceSettings {
  Tracer tracer;
  const char* cache_directory = nullptr;
  const ak_handles* borrowed = nullptr;
  const char* metallib = nullptr;
};

// A back end whose driver has been loaded.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual std::vector<ak_device_info> devices() = 0;

  // The index of the device that `handles` belong to, or -1 if they suit any.
  virtual int32_t owner_of(const ak_handles& handles) = 0;

  virtual std::unique_ptr<Device> open(const ak_device_info& device,
                                       const DeviceSettings& settings) = 0;
};

// An OpenCL or Metal buffer is a handle: its offset travels beside it, and cannot be added to it.
inline bool has_addresses(DLDeviceType type) { return type == kDLCPU || type == kDLCUDA; }

// The position of an address within its address space or its buffer.
inline uint64_t position_of(DLDeviceType type, ak_address address) {
  return (has_addresses(type) ? reinterpret_cast<uintptr_t>(address.data) : 0) +
         address.byte_offset;
}

inline ak_device_info new_device_info(ak_backend backend, int32_t index) {
  ak_device_info info{};
  info.struct_size = sizeof info;
  info.backend = backend;
  info.index = index;
  return info;
}

template <size_t Size>
void set_text(char (&field)[Size], const std::string& text) {
  field[text.copy(field, Size - 1)] = '\0';
}

inline void require_group_size(const ak_kernel& kernel, const GpuLaunch& launch, int64_t limit) {
  if (launch.group_size() > limit) {
    fail(AK_UNSUPPORTED, kernel.name, " needs work-groups of ", launch.group_size(),
         " and the device allows ", limit);
  }
}

}  // namespace autokernel::runtime
