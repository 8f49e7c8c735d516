#include "runtime/backends/metal/metal_device.h"
#include "runtime/backends/table.h"

namespace autokernel::runtime {
namespace metal {
namespace {

class MetalDriver final : public Driver {
 public:
  std::vector<ak_device_info> devices() override {
    std::vector<ak_device_info> infos;
    infos.reserve(devices_.size());
    for (const Owned& device : devices_) {
      infos.push_back(describe(device.get(), static_cast<int32_t>(infos.size())));
    }
    return infos;
  }

  int32_t owner_of(const ak_handles& handles) override {
    const Api::Pool pool(*api_);
    Id theirs = device_of(*api_, handles);
    if (theirs == nullptr) reject("the Metal device and queue are both null");
    for (size_t i = 0; i < devices_.size(); ++i) {
      if (api_->registry_id(devices_[i].get()) == api_->registry_id(theirs)) {
        return static_cast<int32_t>(i);
      }
    }
    reject("the borrowed handles are on a device that Metal does not list");
  }

  std::unique_ptr<Device> open(const ak_device_info& device,
                               const DeviceSettings& settings) override {
    return open_device(api_, devices_[device.index].get(), settings);
  }

 private:
  // Metal does not say how many cores a GPU has.
  ak_device_info describe(Id device, int32_t index) const {
    const Api& api = *api_;
    const Api::Pool pool(api);
    ak_device_info info = new_device_info(AK_BACKEND_METAL, index);
    info.is_gpu = 1;
    set_text(info.platform, "Metal");
    set_text(info.name, api.text_of(api.name(device)));
    set_text(info.driver_version,
             api.text_of(api.system_version(api.process_info(api.class_named("NSProcessInfo")))));
    // The newest of the messages that we cannot do without.
    if (api.responds_to(device, api.has_unified_memory.selector()) == 0) {
      set_text(info.unavailable_reason, "Metal is older than that of macOS 10.15 and iOS 13");
      return info;
    }
    info.max_group_size = static_cast<int32_t>(api.largest_group(device).width);
    info.shared_memory_bytes = api.group_memory(device);
    // iOS has a working set from version 16.
    info.memory_bytes = api.responds_to(device, api.working_set.selector()) != 0
                            ? api.working_set(device)
                            : api.largest_buffer(device);
    return info;
  }

  const std::shared_ptr<const Api> api_ = std::make_shared<const Api>();
  const std::vector<Owned> devices_ = api_->all_devices();
};

}  // namespace
}  // namespace metal

std::unique_ptr<Driver> load_metal() { return std::make_unique<metal::MetalDriver>(); }

}  // namespace autokernel::runtime
