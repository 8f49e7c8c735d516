// The functions that generated code calls.
#include "kernel_host.h"

using autokernel::runtime::KernelBuffer;
using autokernel::runtime::KernelHost;
using autokernel::runtime::Task;

extern "C" {

int ak1_rehearsing(KernelHost* host) { return host->rehearsing() ? 1 : 0; }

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
                       is_buffer});
}
}
