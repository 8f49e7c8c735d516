// The functions that generated code calls.
#include <algorithm>

#include "runtime/core/kernel_host.h"

using autokernel::runtime::KernelBuffer;
using autokernel::runtime::KernelHost;
using autokernel::runtime::Task;

extern "C" {

int ak1_is_dry_run(KernelHost* host) { return host->is_dry_run() ? 1 : 0; }

void* ak1_scratch(KernelHost* host, int64_t offset, int64_t bytes) {
  return host->scratch(offset, bytes);
}

int ak1_temporary(KernelHost* host, KernelBuffer* buffer) { return host->place_temporary(*buffer); }

int ak1_refuse(KernelHost* host, const char* text, double first, double second, double third) {
  host->explain(text, {first, second, third});
  return autokernel::runtime::kKernelRefused;
}

int ak1_parallel_for(KernelHost* host, Task task, int first, int count, uint8_t* closure) {
  return host->parallel_for(task, first, count, closure);
}

// Sets map `index`, and drops those after it. A null buffer drops that one too.
int ak1_tile_map(KernelHost* host, int index, const KernelBuffer* buffer, int dense_axis,
                 int row_axis, int rows, int row_bytes) {
  host->maps[index] = {buffer, dense_axis, row_axis, rows, row_bytes};
  host->map_count = buffer != nullptr ? index + 1 : index;
  if (buffer == nullptr) return 0;
  // The engine walks only forwards, through rows that do not overlap.
  const auto* axes = buffer->dimensions;
  const bool fits =
      std::all_of(axes, axes + 4,
                  [](const auto& axis) { return axis.extent == 1 || axis.stride >= 0; }) &&
      (axes[row_axis].extent == 1 || axes[row_axis].stride >= axes[dense_axis].extent);
  return fits ? 0 : autokernel::runtime::kKernelRefused;
}

// Has the last map read `count` windows along `axis`, whose last taps are `reach` from their first.
int ak1_window_map(KernelHost* host, int axis, int first, int stride, int count, int reach) {
  autokernel::runtime::TileMap& map = host->maps[host->map_count - 1];
  const int64_t past_last =
      first + int64_t{stride} * (count - 1) - (map.buffer->dimensions[axis].extent - 1);
  map.windows[axis - 1] = {first, static_cast<int32_t>(past_last), stride};
  // The engine keeps each of these in a byte, and a stride in three bits.
  const bool fits = std::min<int64_t>(first, past_last) >= INT8_MIN &&
                    std::max<int64_t>(first, past_last) <= INT8_MAX && reach <= UINT8_MAX &&
                    stride <= 8;
  return fits ? 0 : autokernel::runtime::kKernelRefused;
}

int ak1_launch(KernelHost* host, const char* function, int grid_x, int grid_y, int grid_z,
               int group_x, int group_y, int group_z, int shared_bytes, const size_t* sizes,
               void** arguments, const int8_t* is_buffer) {
  if (grid_x <= 0 || grid_y <= 0 || grid_z <= 0) return 0;
  return host->launch({function,
                       {grid_x, grid_y, grid_z},
                       {group_x, group_y, group_z},
                       shared_bytes,
                       sizes,
                       arguments,
                       is_buffer,
                       host->maps.data(),
                       host->map_count});
}
}
