#pragma once

#include "runtime/backends/cuda/driver_context.h"

namespace autokernel::runtime::cuda {

// A graph of what `enqueue` launches, which replays on `stream`.
std::unique_ptr<Recording> record_graph(const std::shared_ptr<DriverContext>& context,
                                        Handle stream, const std::function<void(Device&)>& enqueue);

}  // namespace autokernel::runtime::cuda
