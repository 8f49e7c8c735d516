// Your kernel, our add, cuBLAS and our matrix-vector product on one stream, with no copy or wait
// between them. The chain runs once directly, and then as a CUDA graph.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <autokernel/autokernel.hpp>
#include <iostream>

namespace ak = autokernel;

constexpr int kSize = 256;
constexpr int kCount = kSize * kSize;

// Small integers, so that every sum is exact.
__host__ __device__ float pattern(int index, int seed) {
  return float((index * seed >> 3) % 3 - 1);
}

__global__ void fill(float* values, int seed) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = pattern(index, seed);
}

void require(int result, const char* call) {
  if (result != 0) throw std::runtime_error(ak::concat(call, " failed with code ", result));
}
#define REQUIRE(call) require(call, #call)

// (x + y) y v, on the host.
std::vector<float> expected_result() {
  std::vector<float> y_v(kSize), result(kSize);
  for (int i = 0; i < kCount; ++i) y_v[i / kSize] += pattern(i, 13) * pattern(i % kSize, 29);
  for (int i = 0; i < kCount; ++i)
    result[i / kSize] += (pattern(i, 7) + pattern(i, 13)) * y_v[i % kSize];
  return result;
}

void run() {
  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;
  float* x = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  REQUIRE(cublasCreate(&blas));
  REQUIRE(cublasSetStream(blas, stream));
  REQUIRE(cudaMalloc(&x, (3 * kCount + 2 * kSize) * sizeof(float)));
  float* y = x + kCount;
  float* product = y + kCount;
  float* v = product + kCount;
  float* result = v + kSize;
  {
    const ak::Context context = ak::Context::borrowing(AK_BACKEND_CUDA, stream);
    const auto view = [&](float* data, int columns) {
      return context.wrap(data, AK_F32, {kSize, columns});
    };
    const ak::Arguments sum{{view(x, kSize), view(y, kSize)}, {view(x, kSize)}};
    const ak::Arguments gemv{{view(product, kSize), view(v, 1)}, {view(result, 1)}};
    const ak::Plan sum_plan(context, ak_add_op(), sum);
    const ak::Plan gemv_plan(context, ak_gemm_op(), gemv);

    const auto enqueue = [&] {
      const float one = 1, zero = 0;
      fill<<<kSize, kSize, 0, stream>>>(x, 7);
      fill<<<kSize, kSize, 0, stream>>>(y, 13);
      fill<<<1, kSize, 0, stream>>>(v, 29);
      sum_plan.run(sum.addresses());
      // cuBLAS is column-major, so its y x is our x y.
      REQUIRE(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, y, kSize, x,
                          kSize, &zero, product, kSize));
      gemv_plan.run(gemv.addresses());
    };
    const auto check = [&](const char* how) {
      std::vector<float> found(kSize);
      REQUIRE(cudaMemcpyAsync(found.data(), result, kSize * sizeof(float), cudaMemcpyDeviceToHost,
                              stream));
      REQUIRE(cudaMemsetAsync(result, 0, kSize * sizeof(float), stream));
      REQUIRE(cudaStreamSynchronize(stream));
      if (found != expected_result()) throw std::runtime_error(ak::concat("wrong result ", how));
      std::cout << "Right " << how << ", on " << context.device().name << '\n';
    };
    enqueue();
    check("on the stream");

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue();
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    REQUIRE(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    REQUIRE(cudaGraphLaunch(replay, stream));
    check("as a graph");
    REQUIRE(cudaGraphExecDestroy(replay));
    REQUIRE(cudaGraphDestroy(graph));
  }
  // The stream and the memory are still yours.
  REQUIRE(cudaFree(x));
  REQUIRE(cublasDestroy(blas));
  REQUIRE(cudaStreamDestroy(stream));
}

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::cout << "Skipped: there is no CUDA device\n";
    return 77;
  }
  try {
    run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
