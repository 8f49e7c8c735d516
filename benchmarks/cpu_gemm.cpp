// f32 gemm on the CPU beside oneDNN and OpenBLAS, where the build found them. Rates are GFLOP/s.
#include "benchmarks/contest.h"

#ifdef WITH_ONEDNN
#include <dnnl.h>
// oneDNN takes its thread count from OpenMP.
extern "C" void omp_set_num_threads(int threads);
#endif
#ifdef WITH_OPENBLAS
#include <cblas.h>
#endif

namespace autokernel::benchmarks {
namespace {

void cpu_gemm_f32(benchmark::State& state) {
  ContextOptions options(AK_BACKEND_CPU);
  options.threads = static_cast<int>(state.range(3));
  const DeviceProduct product(state, Context(options));
  const Arguments arguments{{product.device_a, product.device_b}, {product.device_c}};
  const Plan plan(product.context, ak_gemm_op(), arguments);
  const std::vector<ak_address> addresses = arguments.addresses();
  Report report;
  std::vector<Contender> contenders{{"ours", [&] { plan.run(addresses, nullptr, &report); }, {}}};

  [[maybe_unused]] const auto data = [](const Tensor& tensor) {
    return static_cast<float*>(tensor.data);
  };
#ifdef WITH_ONEDNN
  omp_set_num_threads(options.threads);
  const auto onednn = [&] {
    dnnl_sgemm('N', 'N', product.m, product.n, product.k, 1, data(product.device_a), product.k,
               data(product.device_b), product.n, 0, data(product.device_c), product.n);
  };
  contenders.push_back({"oneDNN", onednn, {}});
#endif
#ifdef WITH_OPENBLAS
  openblas_set_num_threads(options.threads);
  const auto openblas = [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, product.m, product.n, product.k, 1,
                data(product.device_a), product.k, data(product.device_b), product.n, 0,
                data(product.device_c), product.n);
  };
  contenders.push_back({"OpenBLAS", openblas, {}});
#endif
  product.compete(state, contenders);
  state.SetLabel(report.kernel);
}

void shapes(benchmark::internal::Benchmark* benchmark) {
  const int cores = Context(ContextOptions(AK_BACKEND_CPU)).device().compute_units;
  for (const Shape& shape : {Shape{2048, 2048, 2048},
                             {256, 256, 256},
                             {1000, 1001, 999},
                             {128, 3072, 768},
                             {8, 3200, 3200},
                             {1, 3200, 3200}}) {
    benchmark->Args({shape[0], shape[1], shape[2], 1});
    if (cores > 1) benchmark->Args({shape[0], shape[1], shape[2], cores});
  }
}

BENCHMARK(cpu_gemm_f32)->ArgNames({"m", "n", "k", "threads"})->Apply(shapes)->Apply(as_contest);

}  // namespace
}  // namespace autokernel::benchmarks
