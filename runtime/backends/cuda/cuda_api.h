// The part of CUDA's driver API that we use, declared here so that no toolkit is needed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace autokernel::runtime::cuda {

using Result = int;
using Handle = void*;
using Pointer = unsigned long long;  // NOLINT(google-runtime-int): CUdeviceptr

constexpr Result kOutOfMemory = 2;
constexpr int kDeviceMaxThreadsPerBlock = 1;
constexpr int kDeviceMaxSharedMemoryPerBlock = 8;
constexpr int kDeviceMaxSharedMemoryOptIn = 97;
constexpr int kDeviceMultiprocessorCount = 16;
constexpr int kDeviceCapabilityMajor = 75;
constexpr int kDeviceCapabilityMinor = 76;
constexpr int kFunctionMaxThreadsPerBlock = 0;
constexpr int kFunctionMaxDynamicSharedBytes = 8;
constexpr int kSharedBytesWithoutOptingIn = 48 << 10;
constexpr int kJitErrorLog = 5;
constexpr int kJitErrorLogBytes = 6;
constexpr unsigned kStreamNonBlocking = 1;
constexpr uintptr_t kStreamPerThread = 2;  // 0 and 1 are the legacy default stream.
constexpr Result kCaptureImplicit = 906;
constexpr int kCaptureModeRelaxed = 2;
constexpr unsigned kReplaceDependencies = 1;

constexpr int kSwizzle64Bytes = 2, kSwizzle128Bytes = 3;
constexpr int kPromote128Bytes = 2;

struct alignas(128) TensorMap {
  uint64_t opaque[16];
};

struct LaunchAttribute {
  int id = 6;  // Programmatic stream serialization.
  alignas(8) int value[16] = {1};
};

struct LaunchConfig {
  unsigned grid[3], group[3], shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Api {
  // Loads the driver and initialises it.
  Api();

  // Throws Error for a failure, with the driver's name for it.
  void check(Result result, const char* call, const char* detail = "") const;

  Result (*init)(unsigned) = nullptr;
  Result (*error_name)(Result, const char**) = nullptr;
  Result (*driver_version)(int*) = nullptr;
  Result (*device_count)(int*) = nullptr;
  Result (*device_get)(int*, int) = nullptr;
  Result (*device_name)(char*, int, int) = nullptr;
  Result (*device_memory)(size_t*, int) = nullptr;
  Result (*device_attribute)(int*, int, int) = nullptr;
  Result (*primary_retain)(Handle*, int) = nullptr;
  Result (*primary_release)(int) = nullptr;
  Result (*context_current)(Handle*) = nullptr;
  Result (*context_push)(Handle) = nullptr;
  Result (*context_pop)(Handle*) = nullptr;
  Result (*context_device)(int*) = nullptr;
  Result (*context_synchronize)() = nullptr;
  Result (*exchange_capture_mode)(int*) = nullptr;
  Result (*stream_context)(Handle, Handle*) = nullptr;
  Result (*stream_capturing)(Handle, int*) = nullptr;
  Result (*stream_create)(Handle*, unsigned) = nullptr;
  Result (*stream_destroy)(Handle) = nullptr;
  Result (*stream_synchronize)(Handle) = nullptr;
  Result (*allocate)(Pointer*, size_t) = nullptr;
  Result (*free)(Pointer) = nullptr;
  Result (*upload)(Pointer, const void*, size_t, Handle) = nullptr;
  Result (*download)(void*, Pointer, size_t, Handle) = nullptr;
  Result (*module_load)(Handle*, const void*, unsigned, int*, void**) = nullptr;
  Result (*module_unload)(Handle) = nullptr;
  Result (*module_function)(Handle*, Handle, const char*) = nullptr;
  Result (*function_attribute)(int*, int, Handle) = nullptr;
  Result (*set_function_attribute)(Handle, int, int) = nullptr;
  Result (*launch)(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   Handle, void**, void**) = nullptr;
  Result (*begin_capture)(Handle, int) = nullptr;
  Result (*end_capture)(Handle, Handle*) = nullptr;
  Result (*graph_instantiate)(Handle*, Handle, Handle*, char*, size_t) = nullptr;
  Result (*graph_destroy)(Handle) = nullptr;
  Result (*graph_launch)(Handle, Handle) = nullptr;
  Result (*executable_destroy)(Handle) = nullptr;

  // Null before CUDA 11.3.
  Result (*capture_info)(Handle, int*, uint64_t*, Handle*, const Handle**, size_t*) = nullptr;
  Result (*set_dependencies)(Handle, Handle*, size_t, unsigned) = nullptr;

  // Null before CUDA 12.3, whose graphs are the first to hold an early start.
  Result (*launch_with)(const LaunchConfig*, Handle, void**, void**) = nullptr;

  // Null before CUDA 12.0, which cannot load the kernels that need it either.
  Result (*encode_tensor_map)(TensorMap*, int, uint32_t, void*, const uint64_t*, const uint64_t*,
                              const uint32_t*, const uint32_t*, int, int, int, int) = nullptr;
  Result (*encode_im2col_map)(TensorMap*, int, uint32_t, void*, const uint64_t*, const uint64_t*,
                              const int*, const int*, uint32_t, uint32_t, const uint32_t*, int, int,
                              int, int) = nullptr;
};

}  // namespace autokernel::runtime::cuda
