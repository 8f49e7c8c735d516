// Vector add, gemm and gemv on a SYCL queue's own OpenCL queue and buffers, between two SYCL
// kernels.
#include <autokernel/autokernel.hpp>
#include <iostream>
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>

namespace ak = autokernel;

namespace {

constexpr auto kOpenCl = sycl::backend::opencl;
constexpr int kSize = 96;
constexpr int kCount = kSize * kSize;

// Small integers, so that every sum is exact.
float pattern(int index, int seed) { return static_cast<float>((index * seed >> 3) % 3 - 1); }

// 2 (x + y) y v, on the host.
std::vector<float> expected_result() {
  std::vector<float> y_v(kSize), result(kSize);
  for (int i = 0; i < kCount; ++i) y_v[i / kSize] += pattern(i, 13) * pattern(i % kSize, 29);
  for (int i = 0; i < kCount; ++i)
    result[i / kSize] += 2 * (pattern(i, 7) + pattern(i, 13)) * y_v[i % kSize];
  return result;
}

void run() {
  sycl::queue queue(
      [](const sycl::device& device) {
        return device.get_backend() != kOpenCl ? -1 : device.is_gpu() ? 2 : 1;
      },
      [](const sycl::exception_list& errors) {
        for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
      });
  sycl::buffer<float> x(kCount), y(kCount), product(kCount), v(kSize), result(kSize);
  std::optional<ak::Context> context;  // It keeps the built kernels from one task to the next.

  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor xs(x, handler, sycl::write_only), ys(y, handler, sycl::write_only),
        vs(v, handler, sycl::write_only);
    handler.parallel_for(sycl::range(kCount), [=](sycl::id<1> id) {
      const int i = static_cast<int>(id[0]);
      xs[i] = pattern(i, 7);
      ys[i] = pattern(i, 13);
      if (i < kSize) vs[i] = pattern(i, 29);
    });
  });

  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor xs(x, handler), ys(y, handler), products(product, handler), vs(v, handler),
        results(result, handler);
    handler.host_task([=, &context](const sycl::interop_handle& native) {
      void* own = native.get_native_queue<kOpenCl>();
      context = context ? context->on_queue(own) : ak::Context::borrowing(AK_BACKEND_OPENCL, own);
      const auto view = [&](const auto& accessor, const ak::Shape& shape) {
        return context->wrap(native.get_native_mem<kOpenCl>(accessor).at(0), AK_F32, shape);
      };
      const ak::Shape square{kSize, kSize};
      // The queue is out of order, and the context puts barriers between these.
      for (const ak::Report& ran :
           {ak::add(*context, view(xs, {kCount}), view(ys, {kCount}), view(xs, {kCount})),
            ak::gemm(*context, view(xs, square), view(ys, square), view(products, square)),
            ak::gemm(*context, view(products, square), view(vs, {kSize, 1}),
                     view(results, {kSize, 1}))}) {
        std::cout << "Enqueued " << ran.kernel << '\n';
      }
      // SYCL takes a host task's return to mean that its work is done.
      context->synchronize();
    });
  });

  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor results(result, handler);
    handler.parallel_for(sycl::range(kSize), [=](sycl::id<1> i) { results[i] *= 2; });
  });
  queue.wait_and_throw();

  const sycl::host_accessor found(result, sycl::read_only);
  if (std::vector<float>(found.begin(), found.end()) != expected_result()) {
    throw std::runtime_error("wrong result");
  }
  std::cout << "Right, on " << context->device().platform << ": " << context->device().name << '\n';
}

}  // namespace

int main() {
  try {
    run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
