#pragma once

#include "runtime/backends/cuda/driver_context.h"

namespace autokernel::runtime::cuda {

// The context that a stream was made in; null for a default stream, which every context has.
Handle owner_of_stream(const Api& api, Handle stream);

// A device that works on the `borrowed` stream, or else on one of its own.
std::unique_ptr<Device> make_device(std::shared_ptr<DriverContext> context,
                                    std::optional<Handle> borrowed);

}  // namespace autokernel::runtime::cuda
