// Tensor cores, for a block's product of two staged tiles.
#pragma once

#include "schedules/elements.h"
#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// How a block shares its tile of sums out. Each warp has `warp_rows` by `warp_columns` of it.
struct MatrixTile {
  // wgmma, which needs sm_90a and warps of 16 whole rows; or else mma.sync, from sm_80.
  bool by_warp_groups = false;
  int rows = 0;
  int columns = 0;
  int warp_rows = 0;
  int warp_columns = 0;

  int threads() const { return rows / warp_rows * (columns / warp_columns) * 32; }
};

// A step's tile of one operand, in rows of 128 bytes.
struct MatrixOperand {
  std::string func;

  // Dense along K: (k, row or column). Otherwise, for 16-bit elements, it is in_panels() of 64.
  bool dense_along_k = true;
};

struct MatrixProduct {
  MatrixTile tile;
  Element element;   // f16 or bf16; f32 is read as TF32.
  std::string sums;  // (column, row), computed for the block in MemoryType::Register.
  MatrixOperand a;
  MatrixOperand b;
};

// Gives each thread the points of `stage`'s tile whose sums it holds, as unrolled pairs. Whatever
// reads the sums must be scheduled so.
void hold_as_fragments(Halide::Stage stage, const Halide::Var& column, const Halide::Var& row,
                       const Halide::Var& thread, const MatrixTile& tile);

// Replaces the loops that add a step's products to the sums, which start at zero. Follow it with
// stage_asynchronously(), swizzled. Stops the build unless the loops are that product, in those
// layouts, and each thread reads only its own fragments.
void use_matrix_instructions(const Halide::Pipeline& pipeline, const MatrixProduct& product,
                             const std::string& loop, const Halide::Target& target);

}  // namespace autokernel::schedules
