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
  const auto m = static_cast<int>(state.range(0));
  const auto n = static_cast<int>(state.range(1));
  const auto k = static_cast<int>(state.range(2));
  ContextOptions options(AK_BACKEND_CPU);
  options.threads = static_cast<int>(state.range(3));
  const Context context(options);
  const std::vector<float> a = random_floats(int64_t{m} * k, 1);
  const std::vector<float> b = random_floats(int64_t{k} * n, 2);
  std::vector<float> c(int64_t{m} * n);

  const Arguments arguments{{Tensor(a.data(), {m, k}), Tensor(b.data(), {k, n})},
                            {Tensor(c.data(), {m, n})}};
  const Plan plan(context, ak_gemm_op(), arguments);
  const std::vector<ak_address> addresses = arguments.addresses();
  Report report;
  std::vector<Contender> contenders{{"ours", [&] { plan.run(addresses, nullptr, &report); }, {}}};
#ifdef WITH_ONEDNN
  omp_set_num_threads(options.threads);
  const auto onednn = [&] {
    dnnl_sgemm('N', 'N', m, n, k, 1, a.data(), k, b.data(), n, 0, c.data(), n);
  };
  contenders.push_back({"oneDNN", onednn, {}});
#endif
#ifdef WITH_OPENBLAS
  openblas_set_num_threads(options.threads);
  const auto openblas = [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), k, b.data(), n, 0,
                c.data(), n);
  };
  contenders.push_back({"OpenBLAS", openblas, {}});
#endif
  for (const Contender& contender : contenders) {
    std::fill(c.begin(), c.end(), NAN);
    contender.run();
    if (!check_product(state, contender.name, a, b, c)) return;
  }
  state.SetLabel(report.kernel);
  hold_contest(state, contenders, 2.0 * m * n * k);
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

BENCHMARK(cpu_gemm_f32)
    ->ArgNames({"m", "n", "k", "threads"})
    ->Apply(shapes)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace autokernel::benchmarks
