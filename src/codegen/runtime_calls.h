// Makes a lowered pipeline use runtime/entry_points.cpp, and nothing of Halide's runtime.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::codegen {

namespace ir = Halide::Internal;
using Halide::Expr;
using ir::Stmt;

// The last lowering pass: temporaries come from scratch, checks move into a dry run, and views
// into OpenCL and Metal buffers get their offsets.
Stmt adapt_to_runtime(const Stmt& statement, const Halide::Target& target);

// Redirects the calls that Halide adds after the last pass, and drops the device source that it
// embeds. Throws if a call into Halide's runtime remains. With `explains`, the kernel says why it
// refuses a call.
Halide::Module with_runtime_calls(const Halide::Module& lowered, bool explains);

}  // namespace autokernel::codegen
