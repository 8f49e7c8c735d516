#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::codegen {

// What ak1_refuse takes in place of a call to one of Halide's error functions: a text with "{}" for
// each number, and three numbers.
std::vector<Halide::Expr> explanation_of(const Halide::Internal::Call* error);

}  // namespace autokernel::codegen
