#include "runtime/backends/opencl/opencl_api.h"

namespace autokernel::runtime::opencl {
namespace {

const char* error_name(cl_int result) {
  switch (result) {
    case CL_DEVICE_NOT_FOUND:
      return "CL_DEVICE_NOT_FOUND";
    case CL_DEVICE_NOT_AVAILABLE:
      return "CL_DEVICE_NOT_AVAILABLE";
    case CL_COMPILER_NOT_AVAILABLE:
      return "CL_COMPILER_NOT_AVAILABLE";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "CL_MEM_OBJECT_ALLOCATION_FAILURE";
    case CL_OUT_OF_RESOURCES:
      return "CL_OUT_OF_RESOURCES";
    case CL_OUT_OF_HOST_MEMORY:
      return "CL_OUT_OF_HOST_MEMORY";
    case CL_BUILD_PROGRAM_FAILURE:
      return "CL_BUILD_PROGRAM_FAILURE";
    case CL_INVALID_VALUE:
      return "CL_INVALID_VALUE";
    case CL_INVALID_COMMAND_QUEUE:
      return "CL_INVALID_COMMAND_QUEUE";
    case CL_INVALID_MEM_OBJECT:
      return "CL_INVALID_MEM_OBJECT";
    case CL_INVALID_WORK_GROUP_SIZE:
      return "CL_INVALID_WORK_GROUP_SIZE";
    case CL_INVALID_BUFFER_SIZE:
      return "CL_INVALID_BUFFER_SIZE";
    default:
      return "an OpenCL error";
  }
}

// Reads a string by one of the clGet*Info functions.
template <class Query>
std::string query_text(const char* call, Query&& query) {
  size_t size = 0;
  check(query(0, nullptr, &size), call);
  std::string text(size, '\0');
  check(query(size, text.data(), nullptr), call);
  text.erase(text.find_last_not_of(std::string(" \0", 2)) + 1);
  return text;
}

}  // namespace

void check(cl_int result, const char* call, const char* detail) {
  if (result == CL_SUCCESS) return;
  const bool no_memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                         result == CL_OUT_OF_HOST_MEMORY || result == CL_INVALID_BUFFER_SIZE;
  fail(no_memory ? AK_OUT_OF_MEMORY : AK_DEVICE_ERROR, call, " failed with ", error_name(result),
       " (", result, ")", *detail == '\0' ? "" : ": ", detail);
}

Api::Api(const SharedLibrary& library) {
  library.bind(platform_ids, "clGetPlatformIDs");
  library.bind(platform_info, "clGetPlatformInfo");
  library.bind(device_ids, "clGetDeviceIDs");
  library.bind(device_info, "clGetDeviceInfo");
  library.bind(create_context, "clCreateContext");
  library.bind(retain_context, "clRetainContext");
  library.bind(release_context, "clReleaseContext");
  library.bind(create_queue, "clCreateCommandQueue");
  library.bind(queue_info, "clGetCommandQueueInfo");
  library.bind(retain_queue, "clRetainCommandQueue");
  library.bind(release_queue, "clReleaseCommandQueue");
  library.bind(create_buffer, "clCreateBuffer");
  library.bind(buffer_info, "clGetMemObjectInfo");
  library.bind(release_buffer, "clReleaseMemObject");
  library.bind(write_buffer, "clEnqueueWriteBuffer");
  library.bind(read_buffer, "clEnqueueReadBuffer");
  library.bind(program_from_source, "clCreateProgramWithSource");
  library.bind(program_from_binary, "clCreateProgramWithBinary");
  library.bind(build_program, "clBuildProgram");
  library.bind(program_info, "clGetProgramInfo");
  library.bind(build_info, "clGetProgramBuildInfo");
  library.bind(release_program, "clReleaseProgram");
  library.bind(create_kernel, "clCreateKernel");
  library.bind(kernel_group_info, "clGetKernelWorkGroupInfo");
  library.bind(set_argument, "clSetKernelArg");
  library.bind(release_kernel, "clReleaseKernel");
  library.bind(enqueue_kernel, "clEnqueueNDRangeKernel");
  library.bind(enqueue_barrier, "clEnqueueBarrierWithWaitList");
  library.bind(finish, "clFinish");
}

std::string Api::text(cl_platform_id platform, cl_platform_info which) const {
  return query_text("clGetPlatformInfo", [&](size_t size, void* text, size_t* needed) {
    return platform_info(platform, which, size, text, needed);
  });
}

std::string Api::text(cl_device_id device, cl_device_info which) const {
  return query_text("clGetDeviceInfo", [&](size_t size, void* text, size_t* needed) {
    return device_info(device, which, size, text, needed);
  });
}

std::string Api::build_log(cl_program program, cl_device_id device) const {
  return query_text("clGetProgramBuildInfo", [&](size_t size, void* text, size_t* needed) {
    return build_info(program, device, CL_PROGRAM_BUILD_LOG, size, text, needed);
  });
}

}  // namespace autokernel::runtime::opencl
