// The instructions behind use_matrix_instructions().
#pragma once

#include "schedules/passes/matrix_instructions.h"

namespace autokernel::schedules {

constexpr int kMatrixRowBytes = 128;

Stmt zero_sums(const MatrixProduct& product);

struct MatrixStep {
  Expr thread;
  bool overwrites;  // The sums hold nothing yet.
  bool finishes;    // They are read, or A is written, before the next step.
};

// Adds the product of the current slot's tiles.
Stmt multiply_step(const MatrixProduct& product, const MatrixStep& step);

// The `loop` over such steps, with what must come before and after it.
Stmt around_steps(const MatrixProduct& product, const MatrixStep& step, const Stmt& loop);

}  // namespace autokernel::schedules
