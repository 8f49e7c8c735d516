#pragma once

#include "runtime/backends/cuda/driver_context.h"

namespace autokernel::runtime::cuda {

// A graph of what `work` launches, which replays on `stream`.
std::unique_ptr<Recording> record_graph(const std::shared_ptr<DriverContext>& context,
                                        Handle stream, const Branches& work);

}  // namespace autokernel::runtime::cuda
