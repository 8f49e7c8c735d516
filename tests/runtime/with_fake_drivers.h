#pragma once

#include <dlfcn.h>

#include "tests/runtime/fakes/fake_driver.h"
#include "tests/support/on_target.h"

namespace autokernel::testing {

// Points the library at fresh fake drivers, with no disk cache.
class WithFakeDrivers : public ::testing::Test {
 protected:
  static constexpr int64_t kCount = 64;  // Floats that fill a whole slot of the staging block.

  WithFakeDrivers() {
    setenv("AUTOKERNEL_CUDA_LIBRARY", FAKE_CUDA_PATH, 1);
    setenv("AUTOKERNEL_OPENCL_LIBRARY", FAKE_OPENCL_PATH, 1);
    setenv("AUTOKERNEL_CACHE_DIR", "", 1);
    fake(AK_BACKEND_CUDA) = fake(AK_BACKEND_OPENCL) = FakeDriver();
  }

  static FakeDriver& fake(ak_backend backend) {
    void* library =
        dlopen(backend == AK_BACKEND_CUDA ? FAKE_CUDA_PATH : FAKE_OPENCL_PATH, RTLD_NOW);
    return *reinterpret_cast<FakeDriver* (*)()>(dlsym(library, "fake_driver"))();
  }

  // 1 + 1 on host tensors, in place. Only the CPU really adds, unless the test sets `on_launch`.
  Report add_ones(const Context& context) {
    values_.assign(kCount, 1);
    const Tensor tensor(values_.data(), {kCount});
    return add(context, tensor, tensor, tensor);
  }

  std::vector<float> values_;
};

}  // namespace autokernel::testing
