// From sm_90, a kernel may be started while the one before it still runs. Ours wait for that one
// before they touch memory, so only the time of the launch overlaps.
#pragma once

#include <string>

namespace autokernel::runtime::cuda {

// Makes each kernel in `ptx` wait so. False, with no change, if it has instructions that sm_90's
// PTX lacks.
bool prepare_for_early_start(std::string& ptx);

}  // namespace autokernel::runtime::cuda
