// The OpenCL 1.2 functions that we use, loaded at run time.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "runtime/core/shared_library.h"

namespace autokernel::runtime::opencl {

template <class T>
using Owned = std::unique_ptr<std::remove_pointer_t<T>, cl_int(CL_API_CALL*)(T)>;

// Throws Error for a failure, with OpenCL's name for it.
void check(cl_int result, const char* call, const char* detail = "");

struct Api {
  explicit Api(const SharedLibrary& library);

  std::string text(cl_platform_id platform, cl_platform_info which) const;
  std::string text(cl_device_id device, cl_device_info which) const;
  std::string build_log(cl_program program, cl_device_id device) const;

  template <class T>
  T value(cl_device_id device, cl_device_info which) const {
    T result{};
    check(device_info(device, which, sizeof(T), static_cast<void*>(&result), nullptr),
          "clGetDeviceInfo");
    return result;
  }

  template <class T>
  T value(cl_command_queue queue, cl_command_queue_info which) const {
    T result{};
    check(queue_info(queue, which, sizeof(T), static_cast<void*>(&result), nullptr),
          "clGetCommandQueueInfo");
    return result;
  }

  decltype(&clGetPlatformIDs) platform_ids = nullptr;
  decltype(&clGetPlatformInfo) platform_info = nullptr;
  decltype(&clGetDeviceIDs) device_ids = nullptr;
  decltype(&clGetDeviceInfo) device_info = nullptr;
  decltype(&clCreateContext) create_context = nullptr;
  decltype(&clRetainContext) retain_context = nullptr;
  decltype(&clReleaseContext) release_context = nullptr;
  decltype(&clCreateCommandQueue) create_queue = nullptr;
  decltype(&clGetCommandQueueInfo) queue_info = nullptr;
  decltype(&clRetainCommandQueue) retain_queue = nullptr;
  decltype(&clReleaseCommandQueue) release_queue = nullptr;
  decltype(&clCreateBuffer) create_buffer = nullptr;
  decltype(&clGetMemObjectInfo) buffer_info = nullptr;
  decltype(&clReleaseMemObject) release_buffer = nullptr;
  decltype(&clEnqueueWriteBuffer) write_buffer = nullptr;
  decltype(&clEnqueueReadBuffer) read_buffer = nullptr;
  decltype(&clCreateProgramWithSource) program_from_source = nullptr;
  decltype(&clCreateProgramWithBinary) program_from_binary = nullptr;
  decltype(&clBuildProgram) build_program = nullptr;
  decltype(&clGetProgramInfo) program_info = nullptr;
  decltype(&clGetProgramBuildInfo) build_info = nullptr;
  decltype(&clReleaseProgram) release_program = nullptr;
  decltype(&clCreateKernel) create_kernel = nullptr;
  decltype(&clGetKernelWorkGroupInfo) kernel_group_info = nullptr;
  decltype(&clSetKernelArg) set_argument = nullptr;
  decltype(&clReleaseKernel) release_kernel = nullptr;
  decltype(&clEnqueueNDRangeKernel) enqueue_kernel = nullptr;
  decltype(&clEnqueueBarrierWithWaitList) enqueue_barrier = nullptr;
  decltype(&clFinish) finish = nullptr;
};

}  // namespace autokernel::runtime::opencl
