#pragma once

#include "src/codegen/ascend/formula.h"

namespace autokernel::ascend {

// One Ascend C file: the host's tiler, the kernel, and the C function `<name>_ascend`, which
// launches it.
std::string source_of(const Formula& formula, const std::string& name);

}  // namespace autokernel::ascend
