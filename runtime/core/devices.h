// Finding and choosing devices.
#pragma once

#include "runtime/core/device.h"

namespace autokernel::runtime {

ak_device_info describe_cpu();

// Every device, and an entry with index -1 for each back end that has none.
std::vector<ak_device_info> list_devices();

struct OpenedDevice {
  ak_device_info info;
  std::unique_ptr<Device> device;  // Null for the CPU.
};

// Opens the best device that matches. `wanted` is an index, part of a name, or empty.
OpenedDevice open_device(ak_backend backend, const std::string& wanted,
                         const DeviceSettings& settings);

}  // namespace autokernel::runtime
