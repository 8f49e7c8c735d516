#pragma once

#include "runtime/backends/kernel_cache.h"
#include "runtime/backends/metal/metal_api.h"
#include "runtime/core/device.h"

namespace autokernel::runtime::metal {

// A device's pipeline states, each made once: from the metallib if that has the function, and
// otherwise from source.
class Pipelines {
 public:
  struct Pipeline {
    Owned state;
    int64_t max_group_size;
  };

  Pipelines(const Api& api, Id device, const DeviceSettings& settings);

  const Pipeline& get(const ak_kernel& kernel, const char* function);

 private:
  Owned load_metallib(const char* path) const;
  Owned library_for(const ak_kernel& kernel, const char* function) const;
  Owned compile(const ak_kernel& kernel) const;
  Owned function_in(Id library, const char* name) const;

  const Api& api_;
  Id device_;
  Tracer tracer_;
  Owned metallib_;  // May be null.
  KernelCache<Owned, Pipeline> cache_;
};

}  // namespace autokernel::runtime::metal
