
#include "cuda/cuda_api.h"
#include "device.h"
#include "kernel_cache.h"

namespace autokernel::runtime {
namespace cuda {
namespace {

// The PTX that we ship is for this compute capability and later ones.
constexpr int kOldestCapability = 5;

// Holds a device's primary context, which the CUDA runtime and other libraries use too.
class PrimaryContext {
 public:
  PrimaryContext(const Api& api, int index) : api_(api) {
    api.check(api.device_get(&device_, index), "cuDeviceGet");
    api.check(api.primary_retain(&handle_, device_), "cuDevicePrimaryCtxRetain");
  }
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;
  ~PrimaryContext() { api_.primary_release(device_); }

  // Runs `work` in this context, and leaves the thread's current context as it was.
  template <class Work>
  void enter(Work&& work) const {
    Handle current = nullptr;
    api_.check(api_.context_current(&current), "cuCtxGetCurrent");
    if (current == handle_) return work();
    api_.check(api_.context_push(handle_), "cuCtxPushCurrent");
    const auto pop = [this](Handle popped) { api_.context_pop(&popped); };
    const std::unique_ptr<void, decltype(pop)> restore(handle_, pop);
    work();
  }

  // For releasing things, where nothing can be done about a failure.
  template <class Work>
  void enter_quietly(Work&& work) const noexcept {
    std::array<char, AK_MESSAGE_SIZE> ignored{};
    capture(ignored.data(), [&] { enter(work); });
  }

 private:
  const Api& api_;
  int device_ = 0;
  Handle handle_ = nullptr;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(const Api& api, int index, const Tracer& tracer)
      : api_(api), tracer_(tracer), context_(api_, index) {
    context_.enter(
        [&] { api_.check(api_.stream_create(&stream_, kStreamNonBlocking), "cuStreamCreate"); });
  }

  ~CudaDevice() override {
    context_.enter_quietly([&] {
      api_.stream_synchronize(stream_);
      kernels_.clear();
      api_.stream_destroy(stream_);
    });
  }

  void* allocate(size_t bytes) override {
    Pointer memory = 0;
    context_.enter([&] { api_.check(api_.allocate(&memory, bytes), "cuMemAlloc"); });
    return reinterpret_cast<void*>(memory);
  }

  void release(void* memory) noexcept override {
    context_.enter_quietly([&] {
      api_.stream_synchronize(stream_);  // Enqueued work may still use it.
      api_.free(reinterpret_cast<Pointer>(memory));
    });
  }

  void upload(const void* source, ak_address destination, size_t bytes) override {
    context_.enter([&] {
      api_.check(api_.upload(position_of(kDLCUDA, destination), source, bytes, stream_),
                 "cuMemcpyHtoDAsync");
      wait();
    });
  }

  void download(ak_address source, void* destination, size_t bytes) override {
    context_.enter([&] {
      api_.check(api_.download(destination, position_of(kDLCUDA, source), bytes, stream_),
                 "cuMemcpyDtoHAsync");
      wait();
    });
  }

  void load(const ak_kernel& kernel, const GpuLaunch& launch) override {
    context_.enter(
        [&] { require_group_size(kernel, launch, function(kernel, launch).max_group_size); });
  }

  void launch(const ak_kernel& kernel, const GpuLaunch& launch) override {
    // The generated array is this launch's own, so buffers are replaced where they stand.
    for (size_t i = 0; launch.sizes[i] != 0; ++i) {
      if (launch.is_buffer[i] == 0) continue;
      launch.arguments[i] = &static_cast<KernelBuffer*>(launch.arguments[i])->device;
    }
    context_.enter([&] {
      api_.check(api_.launch(function(kernel, launch).handle, launch.grid[0], launch.grid[1],
                             launch.grid[2], launch.group[0], launch.group[1], launch.group[2],
                             launch.shared_bytes, stream_, launch.arguments, nullptr),
                 "cuLaunchKernel", kernel.name);
    });
  }

  void synchronize() override {
    context_.enter([&] { wait(); });
  }

 private:
  using Module = std::unique_ptr<void, Result (*)(Handle)>;
  struct Function {
    Handle handle = nullptr;
    int max_group_size = 0;
  };

  void wait() { api_.check(api_.stream_synchronize(stream_), "cuStreamSynchronize"); }

  // The driver keeps its own disk cache of compiled PTX.
  Module build(const ak_kernel& kernel) {
    Handle module = nullptr;
    tracer_.record(AK_EVENT_BUILD, AK_BACKEND_CUDA, [&](ak_event& event) {
      event.kernel = kernel.name;
      event.detail = "compiled";
      std::array<char, AK_MESSAGE_SIZE> log{};
      std::array<int, 2> options{kJitErrorLog, kJitErrorLogBytes};
      std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
      const Result result =
          api_.module_load(&module, kernel.source, options.size(), options.data(), values.data());
      api_.check(result, concat("building ", kernel.name, ": cuModuleLoadDataEx").c_str(),
                 log.data());
    });
    return {module, api_.module_unload};
  }

  const Function& function(const ak_kernel& kernel, const GpuLaunch& launch) {
    const auto find = [&](const Module& module) {
      Function found;
      api_.check(api_.module_function(&found.handle, module.get(), launch.function),
                 "cuModuleGetFunction", kernel.name);
      api_.check(
          api_.function_attribute(&found.max_group_size, kFunctionMaxThreadsPerBlock, found.handle),
          "cuFuncGetAttribute", kernel.name);
      return found;
    };
    return kernels_.function(kernel, launch.function, [&] { return build(kernel); }, find);
  }

  const Api api_;
  const Tracer tracer_;
  PrimaryContext context_;
  Handle stream_ = nullptr;
  KernelCache<Module, Function> kernels_;
};

class CudaDriver final : public Driver {
 public:
  std::vector<ak_device_info> devices() override {
    int count = 0;
    api_.check(api_.device_count(&count), "cuDeviceGetCount");
    std::vector<ak_device_info> found;
    found.reserve(count);
    for (int index = 0; index < count; ++index) found.push_back(describe(index));
    return found;
  }

  std::unique_ptr<Device> open(const ak_device_info& device,
                               const DeviceSettings& settings) override {
    return std::make_unique<CudaDevice>(api_, device.index, settings.tracer);
  }

 private:
  ak_device_info describe(int index) const {
    int device = 0;
    api_.check(api_.device_get(&device, index), "cuDeviceGet");
    const auto attribute = [&](int which) {
      int value = 0;
      api_.check(api_.device_attribute(&value, which, device), "cuDeviceGetAttribute");
      return value;
    };
    ak_device_info info = new_device_info(AK_BACKEND_CUDA, index);
    api_.check(api_.device_name(info.name, sizeof info.name - 1, device), "cuDeviceGetName");
    size_t memory = 0;
    api_.check(api_.device_memory(&memory, device), "cuDeviceTotalMem");
    int version = 0;
    api_.check(api_.driver_version(&version), "cuDriverGetVersion");
    const int major = attribute(kDeviceCapabilityMajor);
    info.is_gpu = 1;
    info.memory_bytes = memory;
    info.compute_units = attribute(kDeviceMultiprocessorCount);
    info.max_group_size = attribute(kDeviceMaxThreadsPerBlock);
    info.shared_memory_bytes = attribute(kDeviceMaxSharedMemoryPerBlock);
    set_text(info.platform, concat("CUDA sm_", major, attribute(kDeviceCapabilityMinor)));
    set_text(info.driver_version, concat(version / 1000, ".", version % 1000 / 10));
    if (major < kOldestCapability) {
      set_text(info.unavailable_reason,
               concat("the kernels need compute capability ", kOldestCapability, ".0 or later"));
    }
    return info;
  }

  const Api api_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Driver> load_cuda() { return std::make_unique<cuda::CudaDriver>(); }

}  // namespace autokernel::runtime
