#pragma once

#include "Halide.h"

namespace autokernel::emit {

// Writes <output>.o, and <output>.inc, which defines the kernel's ak_kernel. Settings that start
// with "ak." say what to build: generator, op, types, variant, flavour (a back end or a CPU level),
// target and output. The rest are the generator's parameters.
void emit_kernel(const Halide::GeneratorParamsMap& settings);

}  // namespace autokernel::emit
