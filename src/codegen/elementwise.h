#pragma once

#include "src/codegen/instance.h"

namespace autokernel::codegen {

// Empty if each output element depends only on the inputs' elements at its own coordinates.
std::string why_not_elementwise(const Instance& instance);

}  // namespace autokernel::codegen
