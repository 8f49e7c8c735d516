// Turing (sm_75) has tensor cores and ldmatrix, but not Ampere's deeper shapes or cp.async.
#pragma once

#include <string>

namespace autokernel::schedules {

// The same kernel of f16 or bytes for sm_75, from PTX for sm_80. A copy to shared memory becomes a
// load into registers, whose store waits for the end of the step. Stops the build at what Turing
// cannot do, such as bf16.
std::string lowered_for_turing(const std::string& ptx);

}  // namespace autokernel::schedules
