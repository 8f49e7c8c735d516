// Repairs that every GPU kernel needs.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Halide leaves some barriers without a memory fence, which is a race in OpenCL and Metal.
Stmt fence_barriers(const Stmt& statement);

// Stops the build unless each of the kernel's assertions can be proved.
Stmt without_proven_checks(const ir::For* kernel);

// Halide emits PTX's wide accesses only for 32-bit lanes, so this views aligned vectors of smaller
// elements as words.
Stmt access_as_words(const Stmt& statement);

// CUDA's grids stop at 65,535 blocks in y and z. Larger ones become several launches.
Stmt split_large_grids(const Stmt& statement, int largest = 65535);

// Adds the repairs that `target` needs. Call it after a schedule's other passes. For a
// schedule that does not, autokernel_add_op() does.
void add_gpu_fixes(const Halide::Pipeline& pipeline, const Halide::Target& target);

}  // namespace autokernel::schedules
