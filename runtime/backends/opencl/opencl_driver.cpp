#include <algorithm>
#include <mutex>

#include "runtime/backends/opencl/opencl_device.h"
#include "runtime/backends/opencl/vendor_libraries.h"

namespace autokernel::runtime::opencl {
namespace {

// What the ICD loader returns when no driver is installed.
constexpr cl_int kNoPlatform = -1001;

class OpenClDriver final : public Driver {
 public:
  explicit OpenClDriver(const SharedLibrary& library) : api_(library) {
    // PoCL, for one, is not safe against two threads listing its devices for the first time.
    static std::mutex listing;
    const std::lock_guard lock(listing);
    cl_uint count = 0;
    const cl_int result = api_.platform_ids(0, nullptr, &count);
    if (result != kNoPlatform) check(result, "clGetPlatformIDs");
    if (count == 0) fail(AK_UNAVAILABLE, "no OpenCL platform is installed");
    std::vector<cl_platform_id> platforms(count);
    check(api_.platform_ids(count, platforms.data(), nullptr), "clGetPlatformIDs");

    // One broken platform must not hide the others.
    std::array<char, AK_MESSAGE_SIZE> failure{};
    for (cl_platform_id platform : platforms) capture(failure.data(), [&] { add(platform); });
    if (ids_.empty()) {
      fail(AK_UNAVAILABLE, failure[0] != '\0' ? failure.data() : "the driver lists no device");
    }
  }

  std::vector<ak_device_info> devices() override { return infos_; }

  int32_t owner_of(const ak_handles& handles) override {
    // A sub-device goes by the device that it is part of.
    for (auto* device = api_.value<cl_device_id>(checked_queue(handles.queue), CL_QUEUE_DEVICE);
         device != nullptr; device = api_.value<cl_device_id>(device, CL_DEVICE_PARENT_DEVICE)) {
      const auto found = std::find(ids_.begin(), ids_.end(), device);
      if (found != ids_.end()) return static_cast<int32_t>(found - ids_.begin());
    }
    reject("the borrowed queue is on a device that no OpenCL platform lists");
  }

  std::unique_ptr<Device> open(const ak_device_info& device,
                               const DeviceSettings& settings) override {
    return settings.borrowed != nullptr ? borrow_device(api_, settings)
                                        : open_device(api_, ids_[device.index], settings);
  }

 private:
  void add(cl_platform_id platform) {
    cl_uint count = 0;
    check(api_.device_ids(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count), "clGetDeviceIDs");
    std::vector<cl_device_id> found(count);
    check(api_.device_ids(platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr),
          "clGetDeviceIDs");
    for (cl_device_id device : found) {
      infos_.push_back(describe(platform, device));
      ids_.push_back(device);
    }
  }

  ak_device_info describe(cl_platform_id platform, cl_device_id device) const {
    ak_device_info info = new_device_info(AK_BACKEND_OPENCL, static_cast<int32_t>(ids_.size()));
    set_text(info.platform, api_.text(platform, CL_PLATFORM_NAME));
    set_text(info.name, api_.text(device, CL_DEVICE_NAME));
    set_text(info.driver_version, api_.text(device, CL_DRIVER_VERSION));
    const auto type = api_.value<cl_device_type>(device, CL_DEVICE_TYPE);
    info.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0 ? 1 : 0;
    info.compute_units =
        static_cast<int32_t>(api_.value<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
    info.max_group_size =
        static_cast<int32_t>(api_.value<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    info.shared_memory_bytes = api_.value<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
    info.memory_bytes = api_.value<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    if (api_.value<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE) {
      set_text(info.unavailable_reason, "the driver marks the device as unavailable");
    } else if (api_.value<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
      set_text(info.unavailable_reason, "the driver has no OpenCL C compiler");
    }
    return info;
  }

  const Api api_;
  std::vector<cl_device_id> ids_;
  std::vector<ak_device_info> infos_;
};

}  // namespace

std::unique_ptr<Driver> driver_in(const SharedLibrary& library) {
  return std::make_unique<OpenClDriver>(library);
}

}  // namespace autokernel::runtime::opencl
