#pragma once

#include "src/codegen/instance.h"

namespace autokernel::codegen {

// For an op that has no host side of its own. Writes <output>.h, with its typed C function, and
// <output>.inc, with its definition. The settings are generator, op, symbol, tolerance,
// output, autoscheduler, and the comma-separated types and targets that its kernels are built for.
void emit_definition(const Settings& settings);

}  // namespace autokernel::codegen
