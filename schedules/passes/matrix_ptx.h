// The instructions behind use_matrix_instructions().
#pragma once

#include "schedules/passes/matrix_instructions.h"

namespace autokernel::schedules {

constexpr int kMatrixRowBytes = 128;

// Which of its registers holds a sum, or -1 if this thread does not hold it.
int register_of(const MatrixTile& tile, int thread, int row, int column);

Stmt zero_sums(const MatrixTile& tile);
Expr read_sum(int number);

// Adds the product of the current slot's tiles.
Stmt multiply_step(const MatrixProduct& product, const Expr& thread);

}  // namespace autokernel::schedules
