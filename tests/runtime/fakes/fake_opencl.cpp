// Two platforms: the first has a CPU device, as PoCL does, and the second a GPU.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstring>
#include <string_view>

#include "tests/runtime/fakes/fake_driver.h"

namespace {

FakeDriver driver;       // NOLINT(bugprone-throwing-static-initialization)
std::array<int, 2> ids;  // Their addresses are the platforms, and their devices.

struct Object {
  cl_context context = nullptr;
  std::vector<char> bytes;
  bool from_source = false;
  cl_device_id device = nullptr;
  int references = 1;
};

Object& object(void* handle) { return *static_cast<Object*>(handle); }
bool is_gpu(const void* id) { return id == &ids[1]; }
std::string binary() { return "binary for version " + driver.version; }

template <class Work>
cl_int call(const char* function, Work&& work) {
  if (driver.fails(function)) return CL_OUT_OF_RESOURCES;
  work();
  return CL_SUCCESS;
}

template <class Handle>
Handle create(const char* function, cl_int* result, const Object& contents = {}) {
  Object* made = nullptr;
  *result = call(function, [&] {
    ++driver.live_objects;
    made = new Object(contents);
  });
  return reinterpret_cast<Handle>(made);
}

// The object goes even if the call reports a failure, so that only our own leaks are counted.
cl_int destroy(const char* function, void* handle) {
  --driver.live_objects;
  if (--object(handle).references == 0) delete &object(handle);
  return call(function, [] {});
}

cl_int retain(const char* function, void* handle) {
  return call(function, [&] {
    ++driver.live_objects;
    ++object(handle).references;
  });
}

struct Answer {
  const char* function;
  void* value;
  size_t* size;

  cl_int bytes(const void* data, size_t count) const {
    return call(function, [&] {
      if (value != nullptr) std::memcpy(value, data, count);
      if (size != nullptr) *size = count;
    });
  }
  cl_int text(const std::string& string) const { return bytes(string.c_str(), string.size() + 1); }
  template <class T>
  cl_int of(T data) const {
    return bytes(static_cast<const void*>(&data), sizeof(T));
  }
};

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
extern "C" {

FakeDriver* fake_driver() { return &driver; }

cl_int clGetPlatformIDs(cl_uint count, cl_platform_id* platforms, cl_uint* found) {
  return call(__func__, [&] {
    if (found != nullptr) *found = ids.size();
    for (cl_uint i = 0; i < count; ++i) platforms[i] = reinterpret_cast<cl_platform_id>(&ids.at(i));
  });
}
cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info, size_t, void* value,
                         size_t* size) {
  return Answer{__func__, value, size}.text(is_gpu(platform) ? "Vendor" : "Portable");
}
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type, cl_uint, cl_device_id* devices,
                      cl_uint* found) {
  return call(__func__, [&] {
    if (found != nullptr) *found = 1;
    if (devices != nullptr) *devices = reinterpret_cast<cl_device_id>(platform);
  });
}
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t, void* value,
                       size_t* size) {
  const Answer answer{__func__, value, size};
  switch (name) {
    case CL_DEVICE_NAME:
      return answer.text(is_gpu(device) ? "Fake GPU" : "Fake CPU");
    case CL_DEVICE_VERSION:
    case CL_DRIVER_VERSION:
      return answer.text(driver.version);
    case CL_DEVICE_PLATFORM:
      return answer.of(device);
    case CL_DEVICE_TYPE:
      return answer.of<cl_device_type>(is_gpu(device) ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return answer.of<size_t>(driver.max_group_size);
    case CL_DEVICE_LOCAL_MEM_SIZE:
      return answer.of<cl_ulong>(driver.shared_bytes);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
      return answer.of<cl_ulong>(1 << 30);
    default:
      return answer.of<cl_uint>(1);
  }
}
cl_context clCreateContext(const cl_context_properties*, cl_uint, const cl_device_id*,
                           void (*)(const char*, const void*, size_t, void*), void*,
                           cl_int* result) {
  return create<cl_context>(__func__, result);
}
cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties, cl_int* result) {
  return create<cl_command_queue>(__func__, result, {context, {}, false, device});
}
cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t,
                             void* value, size_t* size) {
  const Answer answer{__func__, value, size};
  if (name == CL_QUEUE_CONTEXT) return answer.of(object(queue).context);
  if (name == CL_QUEUE_DEVICE) return answer.of(object(queue).device);
  return answer.of<cl_command_queue_properties>(
      driver.out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
}
cl_int clEnqueueBarrierWithWaitList(cl_command_queue, cl_uint, const cl_event*, cl_event*) {
  return call(__func__, [] { ++driver.barriers; });
}
cl_mem clCreateBuffer(cl_context context, cl_mem_flags, size_t size, void*, cl_int* result) {
  return create<cl_mem>(__func__, result, {context, std::vector<char>(size)});
}
cl_int clGetMemObjectInfo(cl_mem memory, cl_mem_info name, size_t, void* value, size_t* size) {
  const Answer answer{__func__, value, size};
  return name == CL_MEM_SIZE ? answer.of(object(memory).bytes.size())
                             : answer.of(object(memory).context);
}
cl_int clEnqueueWriteBuffer(cl_command_queue, cl_mem memory, cl_bool, size_t offset, size_t size,
                            const void* from, cl_uint, const cl_event*, cl_event*) {
  return call(__func__, [&] {
    driver.uploads.push_back(std::memcpy(&object(memory).bytes[offset], from, size));
  });
}
cl_int clEnqueueReadBuffer(cl_command_queue, cl_mem memory, cl_bool, size_t offset, size_t size,
                           void* to, cl_uint, const cl_event*, cl_event*) {
  const char* from = &object(memory).bytes[offset];
  std::memcpy(to, from, size / 2);  // A copy that fails may have got part of the way.
  return call(__func__, [&] { std::memcpy(to, from, size); });
}
cl_program clCreateProgramWithSource(cl_context, cl_uint, const char**, const size_t*,
                                     cl_int* result) {
  return create<cl_program>(__func__, result, {nullptr, {}, true});
}
cl_program clCreateProgramWithBinary(cl_context, cl_uint, const cl_device_id*, const size_t* sizes,
                                     const unsigned char** binaries, cl_int*, cl_int* result) {
  // Real drivers crash on a binary that is damaged or not theirs.
  if (std::string_view(reinterpret_cast<const char*>(*binaries), *sizes) != binary()) std::abort();
  return create<cl_program>(__func__, result);
}
cl_int clBuildProgram(cl_program program, cl_uint, const cl_device_id*, const char*,
                      void (*)(cl_program, void*), void*) {
  driver.builds += object(program).from_source ? 1 : 0;
  return call(__func__, [] {});
}
cl_int clGetProgramInfo(cl_program, cl_program_info name, size_t, void* value, size_t* size) {
  if (name == CL_PROGRAM_BINARY_SIZES) return Answer{__func__, value, size}.of(binary().size());
  return Answer{__func__, *static_cast<void**>(value), nullptr}.bytes(binary().data(),
                                                                      binary().size());
}
cl_int clGetProgramBuildInfo(cl_program, cl_device_id, cl_program_build_info, size_t, void* value,
                             size_t* size) {
  return Answer{__func__, value, size}.text("the compiler's log");
}
cl_kernel clCreateKernel(cl_program, const char*, cl_int* result) {
  return create<cl_kernel>(__func__, result);
}
cl_int clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, cl_kernel_work_group_info, size_t,
                                void* value, size_t* size) {
  return Answer{__func__, value, size}.of<size_t>(driver.max_kernel_group_size);
}
cl_int clSetKernelArg(cl_kernel, cl_uint, size_t, const void*) {
  return call(__func__, [] {});
}
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel, cl_uint, const size_t*,
                              const size_t*, const size_t*, cl_uint, const cl_event*, cl_event*) {
  return call(__func__, [&] { driver.launch(queue); });
}
cl_int clFinish(cl_command_queue) {
  return call(__func__, [] { ++driver.waits; });
}
cl_int clRetainContext(cl_context context) { return retain(__func__, context); }
cl_int clRetainCommandQueue(cl_command_queue queue) { return retain(__func__, queue); }
cl_int clReleaseContext(cl_context context) { return destroy(__func__, context); }
cl_int clReleaseCommandQueue(cl_command_queue queue) { return destroy(__func__, queue); }
cl_int clReleaseMemObject(cl_mem memory) { return destroy(__func__, memory); }
cl_int clReleaseProgram(cl_program program) { return destroy(__func__, program); }
cl_int clReleaseKernel(cl_kernel kernel) { return destroy(__func__, kernel); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
