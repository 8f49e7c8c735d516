// What each back end's folder defines for the table.
#pragma once

#include "runtime/core/backend.h"

namespace autokernel::runtime {

std::unique_ptr<Driver> load_cuda();
std::unique_ptr<Driver> load_metal();
std::unique_ptr<Driver> load_opencl();

}  // namespace autokernel::runtime
