#pragma once

#include "runtime/call/bound_call.h"
#include "runtime/call/cpu_host.h"

namespace autokernel::runtime {

// By operand, in the schema's order.
using Addresses = std::array<ak_address, AK_MAX_OPERANDS>;

// One launch of a kernel, with everything but its addresses.
struct Step {
  struct Binding {
    int32_t operand;
    int64_t byte_offset;
    std::array<KernelDimension, AK_MAX_RANK> dimensions;
  };

  const ak_kernel* kernel = nullptr;
  std::vector<Binding> bindings;
  std::vector<ak_scalar> scalars;
  int threads = 1;
  ScratchLayout scratch;
  void* index_fault = nullptr;  // What AK_VIEW_INDEX_FAULT is bound to.

  // Calls the kernel, whose buffers are in memory of type `place`.
  int call(KernelHost& host, DLDeviceType place, const Addresses& addresses,
           void* temporary = nullptr) const;
};

// Lays a GPU kernel's temporaries out in one block, alike in a dry run and in a run.
class DeviceTemporaries {
 public:
  DeviceTemporaries(DLDeviceType place, void* block, size_t start)
      : place_(place), block_(block), bytes_(start) {}

  // False if the kernel could not index it.
  bool place(KernelBuffer& buffer);
  size_t bytes() const { return bytes_; }

 private:
  DLDeviceType place_;
  void* block_;
  size_t bytes_;
};

// The launches that compute one call on one device.
struct Program {
  std::vector<Step> steps;
  const ak_kernel* main_kernel = nullptr;  // The last that does more than prepare.
  std::array<char, AK_SHAPE_CLASS_SIZE> shape_class{};
  std::vector<IndexRange> checked_on_host;
  bool checks_on_device = false;
  uint32_t outputs_read = 0;
  size_t scratch_bytes = 0;  // With slack for aligning it.
  size_t device_scratch_bytes = 0;
  size_t temporary_bytes = 0;  // The start of either, for AK_VIEW_TEMPORARY.

  // `launched` is set once a launch has been enqueued, even if a later one throws.
  void run_on_device(Context& context, const Addresses& addresses, bool& launched) const;
  void enqueue(Device& device, const Tracer& tracer, DLDeviceType place, const Addresses& addresses,
               void* scratch, bool& launched) const;
  void run_on_cpu(Context& context, const Addresses& addresses, void* scratch) const;
};

}  // namespace autokernel::runtime
