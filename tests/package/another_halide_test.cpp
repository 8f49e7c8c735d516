// Our add generator, run by hand, gives a stock pipeline with Halide's own runtime and header.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "HalideRuntime.h"
#include "autokernel/autokernel.hpp"

extern "C" int stock_add(halide_buffer_t* x, halide_buffer_t* y, halide_buffer_t* z);

namespace autokernel {
namespace {

int halide_loops = 0;

TEST(AnotherHalide, SharesAProcessWithUsAndKeepsItsOwnRuntime) {
  halide_set_custom_do_par_for(
      [](void* user, halide_task_t task, int first, int count, uint8_t* closure) {
        ++halide_loops;
        return halide_default_do_par_for(user, task, first, count, closure);
      });
  std::vector<float> x(200000, 1);
  std::vector<float> z(x.size());
  std::array<halide_dimension_t, 2> shape{{{0, 1000, 1}, {0, 200, 1000}}};
  const auto buffer = [&](std::vector<float>& values) {
    return halide_buffer_t{0,
                           nullptr,
                           reinterpret_cast<uint8_t*>(values.data()),
                           0,
                           halide_type_of<float>(),
                           2,
                           shape.data(),
                           nullptr};
  };
  halide_buffer_t input = buffer(x);
  halide_buffer_t output = buffer(z);
  ASSERT_EQ(stock_add(&input, &input, &output), 0);
  EXPECT_EQ(halide_loops, 1);

  const Tensor tensor(z.data(), {200, 1000});
  add(Context(ContextOptions(AK_BACKEND_CPU)), tensor, tensor, tensor);
  EXPECT_THAT(z, ::testing::Each(4));
  EXPECT_EQ(halide_loops, 1);
  halide_shutdown_thread_pool();
}

}  // namespace
}  // namespace autokernel
