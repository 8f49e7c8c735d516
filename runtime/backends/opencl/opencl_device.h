#pragma once

#include "runtime/backends/opencl/opencl_api.h"
#include "runtime/core/device.h"

namespace autokernel::runtime::opencl {

cl_command_queue checked_queue(void* queue);

// With a context and an in-order queue of its own.
std::unique_ptr<Device> open_device(const Api& api, cl_device_id device,
                                    const DeviceSettings& settings);

// On `settings.borrowed`, whose handles it retains.
std::unique_ptr<Device> borrow_device(const Api& api, const DeviceSettings& settings);

}  // namespace autokernel::runtime::opencl
