#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Where a loop over `variable` looks dense bytes up in one table of 256 bytes, calls the runtime's
// byte permutes instead, if the target has any. Stops the build if no loop is such a look-up.
void use_byte_permutes(const Halide::Pipeline& pipeline, const std::string& variable,
                       const Halide::Target& target);

}  // namespace autokernel::schedules
