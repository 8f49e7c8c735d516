#include "runtime/backends/cuda/cuda_device.h"
#include "runtime/backends/table.h"

namespace autokernel::runtime {
namespace cuda {
namespace {

// The PTX that we ship is for this compute capability and later ones.
constexpr int kOldestCapability = 5;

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

  int32_t owner_of(const ak_handles& handles) override {
    Handle context = context_of(handles);
    if (context == nullptr) return -1;
    int owner = 0;
    within(api_, context, [&] { api_.check(api_.context_device(&owner), "cuCtxGetDevice"); });
    int count = 0;
    api_.check(api_.device_count(&count), "cuDeviceGetCount");
    for (int index = 0; index < count; ++index) {
      if (device_at(index) == owner) return index;
    }
    reject("the borrowed context is on a device that the driver does not list");
  }

  std::unique_ptr<Device> open(const ak_device_info& device,
                               const DeviceSettings& settings) override {
    const ak_handles* borrowed = settings.borrowed;
    auto context = std::make_shared<DriverContext>(
        api_, device_at(device.index), borrowed != nullptr ? context_of(*borrowed) : nullptr,
        device, settings.tracer);
    return make_device(context,
                       borrowed != nullptr ? std::optional(borrowed->queue) : std::nullopt);
  }

 private:
  int device_at(int index) const {
    int device = 0;
    api_.check(api_.device_get(&device, index), "cuDeviceGet");
    return device;
  }

  // Null for a default stream, which is then the primary context's.
  Handle context_of(const ak_handles& handles) const {
    return handles.context != nullptr ? handles.context : owner_of_stream(api_, handles.queue);
  }

  ak_device_info describe(int index) const {
    const int device = device_at(index);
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
    info.shared_memory_bytes =
        std::max(attribute(kDeviceMaxSharedMemoryPerBlock), attribute(kDeviceMaxSharedMemoryOptIn));
    info.capability = 10 * major + attribute(kDeviceCapabilityMinor);
    set_text(info.platform, concat("CUDA sm_", info.capability));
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
