// What generated code sees of the runtime. Changing anything here changes AK_OP_VERSION.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "autokernel/tensor.h"

namespace autokernel::runtime {

struct KernelDimension {
  int32_t min = 0;
  int32_t extent = 1;
  int32_t stride = 0;
  uint32_t flags = 0;
};

// Laid out as Halide's buffer descriptor.
struct KernelBuffer {
  uint64_t device;  // A CUDA address, a cl_mem or an MTLBuffer.
  const void* device_interface;
  uintptr_t host;  // An address, or the byte offset into such a buffer.
  uint64_t flags;
  DLDataType dtype;
  int32_t rank;
  const KernelDimension* dimensions;
  void* padding;
};

// What a kernel returns when its arguments break one of the generator's constraints.
constexpr int kKernelRefused = -1;

// Where windows start along one axis of an image: from `first` to `past_last` beyond its last
// pixel.
struct WindowStarts {
  int32_t first;
  int32_t past_last;
  int32_t stride;
};

// How CUDA's copy engine reads a buffer's first four axes: in boxes of `rows` runs of 64 or 128
// bytes, which lie along `dense_axis`, 0 or 1.
struct TileMap {
  const KernelBuffer* buffer;
  int32_t dense_axis;
  int32_t row_axis;
  int32_t rows;
  int32_t row_bytes;
  // Along axes 1 and 2. Unless their strides are 0, each row comes from the next window (im2col).
  std::array<WindowStarts, 2> windows{};
};

constexpr int kMostTileMaps = 6;

struct GpuLaunch {
  const char* function;
  std::array<int32_t, 3> grid;
  std::array<int32_t, 3> group;
  int32_t shared_bytes;
  const size_t* sizes;  // Ends with a 0.
  void** arguments;     // Each points to a scalar or a KernelBuffer.
  const int8_t* is_buffer;
  const TileMap* maps;  // Further arguments.
  int32_t map_count;

  int32_t group_size() const { return group[0] * group[1] * group[2]; }
};

class KernelHost;
using Task = int (*)(KernelHost* host, int index, uint8_t* closure);

// Passed to a kernel as its user context. Reaching the runtime through this object, not through
// symbols, lets kernels live in any shared library.
class KernelHost {
 public:
  // A dry run checks the arguments and asks for scratch and launches, and touches no data.
  virtual bool is_dry_run() const noexcept { return false; }
  virtual void* scratch(int64_t /*offset*/, int64_t /*bytes*/) noexcept { return nullptr; }
  virtual int launch(const GpuLaunch& /*launch*/) noexcept { return kKernelRefused; }

  // Gives device memory to a dense buffer that has its type and shape.
  virtual int place_temporary(KernelBuffer& /*buffer*/) noexcept { return kKernelRefused; }

  // Why the arguments are refused, with "{}" for each number. Only references say.
  virtual void explain(const char* /*text*/, const std::array<double, 3>& /*numbers*/) noexcept {}

  virtual int parallel_for(Task task, int first, int count, uint8_t* closure) noexcept {
    for (int index = first; index < first + count; ++index) {
      if (const int result = task(this, index, closure)) return result;
    }
    return 0;
  }

  // For the launches that follow.
  std::array<TileMap, kMostTileMaps> maps;
  int32_t map_count = 0;

 protected:
  ~KernelHost() = default;
};

}  // namespace autokernel::runtime
