#pragma once

#include "src/codegen/ascend/formula.h"
#include "src/codegen/instance.h"

namespace autokernel::ascend {

// The generator's expression. Throws, with the name of the first thing that has no translation.
Formula translate(const codegen::Instance& instance);

}  // namespace autokernel::ascend
