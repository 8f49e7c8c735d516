// Where OpenCL lives. Phones have no ICD loader: a vendor's library exports OpenCL itself.
#pragma once

#include <string>
#include <vector>

#include "runtime/core/device.h"
#include "runtime/core/shared_library.h"

namespace autokernel::runtime::opencl {

// What to give dlopen(), in order: the user's choice alone, or else every known place.
std::vector<std::string> library_names();

// Throws Error unless the library has every function, and a device.
std::unique_ptr<Driver> driver_in(const SharedLibrary& library);

// The driver in the first library that has one. The Error says what was wrong with the others.
std::unique_ptr<Driver> first_working_driver(const std::vector<std::string>& names);

}  // namespace autokernel::runtime::opencl
