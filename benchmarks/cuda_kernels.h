// Yardsticks for the CUDA benchmark.
#pragma once

#include <cuda_runtime.h>

namespace autokernel::benchmarks {

void launch_nothing(cudaStream_t stream);

// Nothing but FMAs. Returns how many floating-point operations they are.
double launch_fma_loop(cudaStream_t stream, int multiprocessors, void* memory);

}  // namespace autokernel::benchmarks
