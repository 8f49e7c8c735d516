#pragma once

#include "src/codegen/instance.h"

namespace autokernel::codegen {

// Writes <output>.o, and <output>.inc, which defines the kernel's ak_kernel. The settings are
// generator, op, symbol, types, variant, flavour (a back end or a CPU level), target, output, and
// those that pipeline_for() reads.
void emit_kernel(const Settings& settings);

}  // namespace autokernel::codegen
