#include "runtime/backends/cuda/cuda_api.h"

#include "runtime/core/shared_library.h"

namespace autokernel::runtime::cuda {

Api::Api() {
  const SharedLibrary library("CUDA driver", {"libcuda.so.1", "libcuda.so"},
                              "AUTOKERNEL_CUDA_LIBRARY");
  library.bind(init, "cuInit");
  library.bind(error_name, "cuGetErrorName");
  library.bind(driver_version, "cuDriverGetVersion");
  library.bind(device_count, "cuDeviceGetCount");
  library.bind(device_get, "cuDeviceGet");
  library.bind(device_name, "cuDeviceGetName");
  library.bind(device_memory, "cuDeviceTotalMem_v2");
  library.bind(device_attribute, "cuDeviceGetAttribute");
  library.bind(primary_retain, "cuDevicePrimaryCtxRetain");
  library.bind(primary_release, "cuDevicePrimaryCtxRelease_v2");
  library.bind(context_current, "cuCtxGetCurrent");
  library.bind(context_push, "cuCtxPushCurrent_v2");
  library.bind(context_pop, "cuCtxPopCurrent_v2");
  library.bind(context_device, "cuCtxGetDevice");
  library.bind(context_synchronize, "cuCtxSynchronize");
  library.bind(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  library.bind(stream_context, "cuStreamGetCtx");
  library.bind(stream_capturing, "cuStreamIsCapturing");
  library.bind(stream_create, "cuStreamCreate");
  library.bind(stream_destroy, "cuStreamDestroy_v2");
  library.bind(stream_synchronize, "cuStreamSynchronize");
  library.bind(allocate, "cuMemAlloc_v2");
  library.bind(free, "cuMemFree_v2");
  library.bind(upload, "cuMemcpyHtoDAsync_v2");
  library.bind(download, "cuMemcpyDtoHAsync_v2");
  library.bind(module_load, "cuModuleLoadDataEx");
  library.bind(module_unload, "cuModuleUnload");
  library.bind(module_function, "cuModuleGetFunction");
  library.bind(function_attribute, "cuFuncGetAttribute");
  library.bind(set_function_attribute, "cuFuncSetAttribute");
  library.bind(launch, "cuLaunchKernel");
  library.bind(begin_capture, "cuStreamBeginCapture_v2");
  library.bind(end_capture, "cuStreamEndCapture");
  library.bind(graph_instantiate, "cuGraphInstantiate_v2");
  library.bind(graph_destroy, "cuGraphDestroy");
  library.bind(graph_launch, "cuGraphLaunch");
  library.bind(executable_destroy, "cuGraphExecDestroy");
  int version = 0;
  driver_version(&version);
  if (version >= 11030) {
    library.bind(capture_info, "cuStreamGetCaptureInfo_v2");
    library.bind(set_dependencies, "cuStreamUpdateCaptureDependencies");
  }
  if (version >= 12000) {
    library.bind(encode_tensor_map, "cuTensorMapEncodeTiled");
    library.bind(encode_im2col_map, "cuTensorMapEncodeIm2col");
  }

  if (version >= 12030) library.bind(launch_with, "cuLaunchKernelEx");
  try {
    check(init(0), "cuInit");
  } catch (const Error& error) {
    fail(AK_UNAVAILABLE, error.what());
  }
}

void Api::check(Result result, const char* call, const char* detail) const {
  if (result == 0) return;
  const char* name = nullptr;
  if (error_name(result, &name) != 0 || name == nullptr) name = "an unknown error";
  fail(result == kOutOfMemory ? AK_OUT_OF_MEMORY : AK_DEVICE_ERROR, call, " failed with ", name,
       " (", result, ")", *detail == '\0' ? "" : ": ", detail);
}

}  // namespace autokernel::runtime::cuda
