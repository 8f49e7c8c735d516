// f32 gemm beside cuBLAS, in GFLOP/s, and add beside a device copy, in GB/s read and written.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include "benchmarks/contest.h"

namespace autokernel::benchmarks {
namespace {

void require(int status, const char* call) {
  if (status != 0) fail(AK_DEVICE_ERROR, call, " returned ", status);
}

void wait_for_peer() { require(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); }

// The first device, which is also the CUDA runtime's.
std::optional<Context> open_device(benchmark::State& state) {
  ContextOptions options(AK_BACKEND_CUDA, AK_FALLBACK_NEVER);
  options.device = "0";
  return open_or_skip(state, options);
}

void cuda_gemm_f32(benchmark::State& state) {
  const std::optional<Context> context = open_device(state);
  if (!context) return;
  const DeviceProduct product(state, *context);
  const Arguments arguments{{product.device_a, product.device_b}, {product.device_c}};
  const Plan plan(*context, ak_gemm_op(), arguments);
  const std::vector<ak_address> addresses = arguments.addresses();

  cublasHandle_t handle = nullptr;
  require(cublasCreate(&handle), "cublasCreate");  // Its default math mode has TF32 off.
  const auto cublas = [&] {
    const float one = 1;
    const float zero = 0;
    require(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, product.n, product.m, product.k, &one,
                        static_cast<const float*>(product.device_b.data), product.n,
                        static_cast<const float*>(product.device_a.data), product.k, &zero,
                        static_cast<float*>(product.device_c.data), product.n),
            "cublasSgemm");
  };
  Report report;
  product.compete(state, {{"ours", [&] { plan.run(addresses, nullptr, &report); },
                           [&] { context->synchronize(); }},
                          {"cuBLAS", cublas, wait_for_peer}});
  state.SetLabel(report.kernel);
  cublasDestroy(handle);
}

void cuda_add_f32(benchmark::State& state) {
  const std::optional<Context> context = open_device(state);
  if (!context) return;
  const int64_t count = (state.range(0) << 20) / 4;
  const std::vector<float> x = random_floats(count, 1);
  const std::vector<float> y = random_floats(count, 2);
  const DeviceTensor device_x(*context, Tensor(x.data(), {count}));
  const DeviceTensor device_y(*context, Tensor(y.data(), {count}));
  const DeviceTensor device_z(*context, AK_F32, {count});
  const Arguments arguments{{device_x, device_y}, {device_z}};
  const Plan plan(*context, ak_add_op(), arguments);
  const std::vector<ak_address> addresses = arguments.addresses();

  Report report;
  plan.run(addresses, nullptr, &report);
  std::vector<float> z(count);
  context->copy(device_z, Tensor(z.data(), {count}));
  for (int64_t i = 0; i < count; ++i) {
    if (z[i] != x[i] + y[i]) return fail_benchmark(state, concat("add is wrong at ", i));
  }
  // A copy of one and a half tensors moves as many bytes as the add.
  const std::vector<float> filler = random_floats(count * 3 / 2, 3);
  const DeviceTensor from(*context, Tensor(filler.data(), {count * 3 / 2}));
  const DeviceTensor to(*context, AK_F32, {count * 3 / 2});
  const auto copy = [&] {
    require(cudaMemcpyAsync(to.data, from.data, count * 6, cudaMemcpyDeviceToDevice),
            "cudaMemcpyAsync");
  };
  state.SetLabel(report.kernel);
  hold_contest(state,
               {{"ours", [&] { plan.run(addresses); }, [&] { context->synchronize(); }},
                {"copy", copy, wait_for_peer}},
               12.0 * static_cast<double>(count));
}

BENCHMARK(cuda_gemm_f32)
    ->Args({4096, 4096, 4096})
    ->Args({2048, 2048, 2048})
    ->Args({1024, 1024, 1024})
    ->Args({256, 256, 256})
    ->Args({1000, 1001, 999})
    ->Args({128, 3072, 768})
    ->Args({8, 3200, 3200})
    ->Args({1, 3200, 3200})
    ->Apply(as_product_contest);
BENCHMARK(cuda_add_f32)->ArgName("MiB")->Arg(512)->Apply(as_contest);

}  // namespace
}  // namespace autokernel::benchmarks
