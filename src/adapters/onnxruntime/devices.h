#pragma once

#include "autokernel/graph.hpp"
#include "src/adapters/onnxruntime/cuda_memory.h"
#include "src/adapters/onnxruntime/settings.h"

namespace autokernel::onnx {

// What all of a session's partitions run on.
struct Devices {
  // With `allocator`, it is that one's GPU.
  Devices(const Settings& settings, const CudaAllocator* allocator);

  const Context& chosen() const { return gpu ? *gpu : cpu; }

  Context cpu;
  std::string fallback_reason;  // Why there is no GPU, if one was asked for.
  std::optional<Context> gpu;
  Network memory;  // It does nothing, but the partitions share their workspace through it.
};

// Returns what the C library has kept of freed memory to the system.
void trim_heap();

}  // namespace autokernel::onnx
