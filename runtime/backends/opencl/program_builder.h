#pragma once

#include "runtime/backends/opencl/binary_cache.h"
#include "runtime/backends/opencl/opencl_api.h"
#include "runtime/core/device.h"

namespace autokernel::runtime::opencl {

// Turns a kernel's source into a program, by way of the disk cache.
class ProgramBuilder {
 public:
  ProgramBuilder(const Api& api, cl_context context, cl_device_id device,
                 const DeviceSettings& settings);

  Owned<cl_program> build(const ak_kernel& kernel) const;

 private:
  Owned<cl_program> from_cache(const char* source) const;
  Owned<cl_program> from_source(const ak_kernel& kernel, const char* source) const;
  void save(const char* source, cl_program program) const;

  const Api& api_;
  cl_context context_;
  cl_device_id device_;
  const char* options_;
  Tracer tracer_;
  BinaryCache cache_;
};

}  // namespace autokernel::runtime::opencl
