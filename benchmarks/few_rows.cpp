// A product of eight rows beside eight matrix-vector calls of our own, on each back end's best
// device. Rates are GFLOP/s.
#include "benchmarks/contest.h"

namespace autokernel::benchmarks {
namespace {

void few_rows(benchmark::State& state, ak_backend backend) {
  const std::optional<Context> context =
      open_or_skip(state, ContextOptions(backend, AK_FALLBACK_NEVER));
  if (!context) return;
  const DeviceProduct product(state, *context);
  const Arguments whole{{product.device_a, product.device_b}, {product.device_c}};
  const Plan together(*context, ak_gemm_op(), whole);
  const auto row = [&](int64_t index) {
    return Arguments{{product.device_a.sliced(0, index, 1), product.device_b},
                     {product.device_c.sliced(0, index, 1)}};
  };
  const Plan single(*context, ak_gemm_op(), row(0));
  std::vector<std::vector<ak_address>> rows(product.m);
  for (int64_t index = 0; index < product.m; ++index) rows[index] = row(index).addresses();

  const std::vector<ak_address> addresses = whole.addresses();
  Report report;
  const auto wait = [&] { context->synchronize(); };
  const auto row_by_row = [&] {
    for (const std::vector<ak_address>& one : rows) single.run(one);
  };
  product.compete(state, {{"ours", [&] { together.run(addresses, nullptr, &report); }, wait},
                          {"row_by_row", row_by_row, wait}});
  state.SetLabel(report.kernel);
}

void shape(benchmark::internal::Benchmark* benchmark) {
  as_product_contest(benchmark->Args({8, 3200, 3200}));
}

BENCHMARK_CAPTURE(few_rows, cpu, AK_BACKEND_CPU)->Apply(shape);
BENCHMARK_CAPTURE(few_rows, opencl, AK_BACKEND_OPENCL)->Apply(shape);
BENCHMARK_CAPTURE(few_rows, cuda, AK_BACKEND_CUDA)->Apply(shape);

}  // namespace
}  // namespace autokernel::benchmarks
