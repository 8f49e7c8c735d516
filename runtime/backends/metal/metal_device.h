#pragma once

#include "runtime/backends/metal/metal_api.h"
#include "runtime/core/device.h"

namespace autokernel::runtime::metal {

// The MTLDevice of the caller's device or queue. Null if both are.
Id device_of(const Api& api, const ak_handles& handles);

// On the borrowed queue, which it retains, or else on one of its own.
std::unique_ptr<Device> open_device(const std::shared_ptr<const Api>& api, Id device,
                                    const DeviceSettings& settings);

}  // namespace autokernel::runtime::metal
