#pragma once

#include "Halide.h"

namespace autokernel::emit {

// A GPU module's OpenCL C, PTX or Metal, with each kernel told its constant group size, so that
// the driver's compiler can share out the registers.
std::string device_source(const Halide::Module& lowered);

}  // namespace autokernel::emit
