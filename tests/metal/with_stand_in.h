#pragma once

#include <dlfcn.h>

#include <stdexcept>

#include "tests/metal/stand_in/controls.h"
#include "tests/support/events.h"
#include "tests/support/on_target.h"

namespace autokernel::testing {

// Points the library at the stand-in, and fails a test that leaks one of its objects.
class WithStandIn : public ::testing::Test {
 protected:
  WithStandIn() { use(METAL_STAND_IN); }
  ~WithStandIn() override {
    EXPECT_EQ(metal().live_objects, live_objects_);
    static_cast<stand_in::Settings&>(metal()) = {};
    unsetenv("AUTOKERNEL_METAL_LIBRARY");
  }

  void use(const char* path) {
    setenv("AUTOKERNEL_METAL_LIBRARY", path, 1);
    library_ = dlopen(path, RTLD_NOW);
    if (library_ == nullptr) throw std::runtime_error(dlerror());
    metal().compilations = metal().pipelines = 0;
    live_objects_ = metal().live_objects;
  }

  template <class Function>
  Function* symbol(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

  stand_in::Controls& metal() const {
    return *symbol<stand_in::Controls*()>("stand_in_controls")();
  }

  static ContextOptions only_metal() { return ContextOptions(AK_BACKEND_METAL, AK_FALLBACK_NEVER); }

  // 1 + 1 on host tensors, in place.
  static Report add_ones(const Context& context) {
    std::vector<float> values(99, 1);
    const Tensor tensor(values.data(), {99});
    const Report report = add(context, tensor, tensor, tensor);
    EXPECT_THAT(values, ::testing::Each(2));
    return report;
  }

 private:
  void* library_ = nullptr;
  int live_objects_ = 0;
};

}  // namespace autokernel::testing
