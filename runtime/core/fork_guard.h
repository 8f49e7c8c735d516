// GPU drivers hang or fail in a forked child, so a child never calls one that its parent started.
#pragma once

#include "runtime/core/device.h"

namespace autokernel::runtime {

// Throws AK_UNAVAILABLE if an ancestor process has loaded this back end.
std::unique_ptr<Driver> load_unless_inherited(ak_backend backend,
                                              std::unique_ptr<Driver> (*load)());

// In a child, its calls throw AK_UNAVAILABLE, and it releases nothing.
std::unique_ptr<Device> guarded_against_fork(std::unique_ptr<Device> device);

}  // namespace autokernel::runtime
