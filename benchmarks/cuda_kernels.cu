#include "benchmarks/cuda_kernels.h"

namespace autokernel::benchmarks {
namespace {

constexpr int kChains = 8;
constexpr int kLength = 8192;
constexpr int kThreads = 1024;

__global__ void nothing() {}

__global__ void fma_loop(float* result, float scale) {
  float chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = scale * (threadIdx.x + i);
#pragma unroll 64
  for (int step = 0; step < kLength; ++step) {
    for (float& chain : chains) chain = fmaf(chain, scale, 1.0F);
  }
  float sum = 0;
  for (const float chain : chains) sum += chain;
  result[threadIdx.x] = sum;
}

}  // namespace

void launch_nothing(cudaStream_t stream) { nothing<<<1, 1, 0, stream>>>(); }

double launch_fma_loop(cudaStream_t stream, int multiprocessors, void* memory) {
  fma_loop<<<2 * multiprocessors, kThreads, 0, stream>>>(static_cast<float*>(memory), -0.999F);
  return 4.0 * multiprocessors * kThreads * kChains * kLength;
}

}  // namespace autokernel::benchmarks
