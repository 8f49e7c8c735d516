#include <cstring>
#include <map>

#include "tests/runtime/fakes/fake_driver.h"

namespace {

FakeDriver driver;  // NOLINT(bugprone-throwing-static-initialization)
int object;         // Its address is every handle.
int retained = 0;
std::map<void*, std::vector<char>> allocations;  // They end with the primary context.
thread_local void* current_context = nullptr;

constexpr int kUnknownError = 999;
constexpr int kInvalidContext = 201;

template <class Work>
int call(const char* function, Work&& work) {
  if (driver.fails(function)) return kUnknownError;
  work();
  return 0;
}

template <class Work>
int call_in_context(const char* function, Work&& work) {
  return current_context == nullptr ? kInvalidContext : call(function, work);
}

void create(void** handle) {
  ++driver.live_objects;
  *handle = &object;
}

// The object goes even if the call reports a failure, so that only our own leaks are counted.
int destroy(const char* function) {
  --driver.live_objects;
  return call(function, [] {});
}

}  // namespace

extern "C" {

FakeDriver* fake_driver() { return &driver; }

int cuGetErrorName(int /*error*/, const char** name) {
  *name = "CUDA_ERROR_UNKNOWN";
  return 0;
}
int cuInit(unsigned /*flags*/) {
  return call(__func__, [] {});
}
int cuDriverGetVersion(int* version) {
  return call(__func__, [&] { *version = 12040; });
}
int cuDeviceGetCount(int* count) {
  return call(__func__, [&] { *count = 1; });
}
int cuDeviceGet(int* device, int index) {
  return call(__func__, [&] { *device = index; });
}
int cuDeviceGetName(char* name, int size, int /*device*/) {
  return call(__func__, [&] { std::strncpy(name, "Fake GPU", size); });
}
int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  return call(__func__, [&] { *bytes = 1 << 30; });
}
int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  return call(__func__, [&] {
    *value = 8;  // Multiprocessors.
    if (attribute == 75) *value = driver.capability / 10;
    if (attribute == 76) *value = driver.capability % 10;
    if (attribute == 1) *value = driver.max_group_size;
    if (attribute == 8 || attribute == 97) *value = driver.shared_bytes;
  });
}
int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  return call(__func__, [&] {
    create(context);
    ++retained;
  });
}
int cuDevicePrimaryCtxRelease_v2(int /*device*/) {
  if (--retained == 0) allocations.clear();
  return destroy(__func__);
}
int cuCtxGetCurrent(void** context) {
  return call(__func__, [&] { *context = current_context; });
}
int cuCtxPushCurrent_v2(void* context) {
  return call(__func__, [&] { current_context = context; });
}
int cuCtxPopCurrent_v2(void** /*context*/) {
  current_context = nullptr;
  return call(__func__, [] {});
}
int cuCtxGetDevice(int* device) {
  return call_in_context(__func__, [&] { *device = 0; });
}
int cuCtxSynchronize() {
  return call_in_context(__func__, [] { ++driver.waits; });
}
int cuThreadExchangeStreamCaptureMode(int* /*mode*/) {
  return call(__func__, [] {});
}
int cuStreamGetCtx(void* /*stream*/, void** context) {
  return call(__func__, [&] { *context = &object; });
}
int cuStreamIsCapturing(void* /*stream*/, int* status) {
  return call_in_context(__func__, [&] { *status = driver.capturing ? 1 : 0; });
}
int cuStreamCreate(void** stream, unsigned /*flags*/) {
  return call_in_context(__func__, [&] { create(stream); });
}
int cuStreamDestroy_v2(void* /*stream*/) { return destroy(__func__); }
int cuStreamSynchronize(void* /*stream*/) {
  return call_in_context(__func__, [] { ++driver.waits; });
}
int cuMemAlloc_v2(void** memory, size_t bytes) {
  return call_in_context(__func__, [&] {
    ++driver.live_objects;
    std::vector<char> block(bytes);
    *memory = block.data();
    allocations[*memory] = std::move(block);
  });
}
int cuMemFree_v2(void* memory) {
  allocations.erase(memory);
  return destroy(__func__);
}
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void* /*stream*/) {
  return call_in_context(__func__, [&] { driver.uploads.push_back(std::memcpy(to, from, bytes)); });
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void* /*stream*/) {
  std::memcpy(to, from, bytes / 2);  // A copy that fails may have got part of the way.
  return call_in_context(__func__, [&] { std::memcpy(to, from, bytes); });
}
int cuModuleLoadDataEx(void** module, const void* /*image*/, unsigned /*count*/, int* /*options*/,
                       void** values) {
  ++driver.builds;
  std::memcpy(values[0], "the compiler's log", 19);
  return call_in_context(__func__, [&] { create(module); });
}
int cuModuleUnload(void* /*module*/) { return destroy(__func__); }
int cuModuleGetFunction(void** function, void* /*module*/, const char* /*name*/) {
  return call_in_context(__func__, [&] { *function = &object; });
}
int cuFuncGetAttribute(int* value, int /*attribute*/, void* /*function*/) {
  return call(__func__, [&] { *value = driver.max_kernel_group_size; });
}
int cuFuncSetAttribute(void* /*function*/, int /*attribute*/, int /*value*/) {
  return call(__func__, [] {});
}
int cuStreamBeginCapture_v2(void* /*stream*/, int /*mode*/) {
  return call_in_context(__func__, [] {});
}
int cuStreamGetCaptureInfo_v2() {
  return call_in_context(__func__, [] {});
}
int cuStreamUpdateCaptureDependencies() {
  return call_in_context(__func__, [] {});
}
int cuStreamEndCapture(void* /*stream*/, void** graph) {
  return call_in_context(__func__, [&] { create(graph); });
}
int cuGraphInstantiate_v2(void** executable, void* /*graph*/, void** /*node*/, char* /*log*/,
                          size_t /*bytes*/) {
  return call_in_context(__func__, [&] { create(executable); });
}
int cuGraphDestroy(void* /*graph*/) { return destroy(__func__); }
int cuGraphExecDestroy(void* /*executable*/) { return destroy(__func__); }
int cuGraphLaunch(void* /*executable*/, void* stream) {
  return call_in_context(__func__, [&] { driver.launch(stream); });
}
int cuTensorMapEncodeTiled() {
  return call_in_context(__func__, [] {});
}
int cuTensorMapEncodeIm2col() {
  return call_in_context(__func__, [] {});
}
int cuLaunchKernelEx() {
  return call_in_context(__func__, [] { driver.launch(nullptr); });
}

int cuLaunchKernel(void* /*function*/, unsigned /*grid_x*/, unsigned grid_y, unsigned grid_z,
                   unsigned /*group_x*/, unsigned /*group_y*/, unsigned /*group_z*/,
                   unsigned /*shared_bytes*/, void* stream, void** /*arguments*/,
                   void** /*extra*/) {
  if (grid_y > 65535 || grid_z > 65535) return 1;
  return call_in_context(__func__, [&] { driver.launch(stream); });
}
}
