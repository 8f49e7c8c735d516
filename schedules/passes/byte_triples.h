#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// For x86: takes pixels of three bytes apart, and puts them together, by moving whole runs of 16
// bytes and then shuffling within those. LLVM's own way takes three times the instructions. No
// simplification may follow.
Stmt with_byte_triples_shuffled(const Stmt& statement);

}  // namespace autokernel::schedules
