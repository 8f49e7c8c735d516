#pragma once

#include "runtime/call/program.h"

namespace autokernel::runtime {

struct PlanRequest {
  bool on_device = false;
  bool load_kernels = true;  // Without it, only the device's published limits are checked.
  uint32_t misaligned = 0;   // A bit for each operand that wide accesses cannot be used on.
  std::string variant;       // If not empty, the only one allowed.
  uint32_t from_host = 0;    // A bit for each operand that is copied to the device for the call.
};

// Lets the op choose launches. Each gets a dry run, so a kernel's own constraints decide whether it
// fits, and an op cannot launch one on views that it would compute wrongly.
Program plan_program(Context& context, const BoundCall& call, const PlanRequest& request);

// The same for an op's `pack` function, which also describes the `storage` that it writes.
Program plan_packing(Context& context, const BoundCall& call, bool on_device, ak_tensor& storage);

}  // namespace autokernel::runtime
