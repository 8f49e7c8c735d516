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
  try {
    return Context(options);
  } catch (const Error& error) {
    state.SkipWithError(concat("skipped: ", error.what()).c_str());
    return std::nullopt;
  }
}

void cuda_gemm_f32(benchmark::State& state) {
  const std::optional<Context> context = open_device(state);
  if (!context) return;
  const auto m = static_cast<int>(state.range(0));
  const auto n = static_cast<int>(state.range(1));
  const auto k = static_cast<int>(state.range(2));
  const std::vector<float> a = random_floats(int64_t{m} * k, 1);
  const std::vector<float> b = random_floats(int64_t{k} * n, 2);
  std::vector<float> c(int64_t{m} * n);
  const Tensor result(c.data(), {m, n});
  const DeviceTensor device_a(*context, Tensor(a.data(), {m, k}));
  const DeviceTensor device_b(*context, Tensor(b.data(), {k, n}));
  const DeviceTensor device_c(*context, result);
  const Arguments arguments{{device_a, device_b}, {device_c}};
  const Plan plan(*context, ak_gemm_op(), arguments);
  const std::vector<ak_address> addresses = arguments.addresses();

  cublasHandle_t handle = nullptr;
  require(cublasCreate(&handle), "cublasCreate");  // Its default math mode has TF32 off.
  const auto cublas = [&] {
    const float one = 1;
    const float zero = 0;
    require(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one,
                        static_cast<const float*>(device_b.data), n,
                        static_cast<const float*>(device_a.data), k, &zero,
                        static_cast<float*>(device_c.data), n),
            "cublasSgemm");
  };
  Report report;
  const std::vector<Contender> contenders{
      {"ours", [&] { plan.run(addresses, nullptr, &report); }, [&] { context->synchronize(); }},
      {"cuBLAS", cublas, wait_for_peer}};
  const bool right = std::all_of(contenders.begin(), contenders.end(), [&](const Contender& one) {
    std::fill(c.begin(), c.end(), NAN);
    context->copy(result, device_c);
    one.run();
    one.wait();
    context->copy(device_c, result);
    return check_product(state, one.name, a, b, c);
  });
  state.SetLabel(report.kernel);
  if (right) hold_contest(state, contenders, 2.0 * m * n * k);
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
    ->ArgNames({"m", "n", "k"})
    ->Args({4096, 4096, 4096})
    ->Args({2048, 2048, 2048})
    ->Args({1024, 1024, 1024})
    ->Args({256, 256, 256})
    ->Args({1000, 1001, 999})
    ->Args({128, 3072, 768})
    ->Args({8, 3200, 3200})
    ->Args({1, 3200, 3200})
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(cuda_add_f32)
    ->ArgName("MiB")
    ->Arg(512)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace autokernel::benchmarks
