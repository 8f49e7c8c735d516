// Tensor cores, for a block's product of two tiles.
#pragma once

#include "schedules/elements.h"
#include "schedules/passes/fragments.h"

namespace autokernel::schedules {

// A step's tile of one operand. In shared memory it lies in panels, whose rows have 128 bytes.
struct MatrixOperand {
  std::string func;

  // Dense along K: (k, row or column, panel). Otherwise, for 16-bit elements, (row or column, k,
  // panel).
  bool dense_along_k = true;

  // Of 16 bits, and held as fragments by warps that have whole rows. A is then (k, row). For
  // mma.sync, B may be too, as (k, column): each warp has its own, and they follow on.
  bool in_fragments = false;
};

// The tiles of operands that are in fragments.
inline MatrixTile fragments_of_a(const MatrixTile& sums, int depth) {
  return {sums.by_warp_groups, sums.rows, depth, sums.warp_rows, depth};
}
inline MatrixTile fragments_of_b(const MatrixTile& sums, int depth) {
  return {false, sums.rows / sums.warp_rows * sums.columns, depth, sums.columns, depth};
}

struct MatrixProduct {
  MatrixTile tile;
  Element
      element;  // f16 or bf16; f32 is read as TF32. With u8 or i8, B is i8 and the sums are i32.
  std::string sums;  // (column, row), computed for the block in MemoryType::Register.
  MatrixOperand a;
  MatrixOperand b;
  int depth = 0;  // Of a step, if that is not 128 bytes.
};

// Replaces the loops that add a step's products to the sums, of which K's is the innermost. Sums
// that start at zero may do so in any order, and all other accesses must be to fragments. If the
// sums outlive a step of `loop`, wgmma's reads go on during the next step. Follow it with
// stage_asynchronously(), swizzled. Stops the build unless the loops are that product, in those
// layouts.
void use_matrix_instructions(const Halide::Pipeline& pipeline, const MatrixProduct& product,
                             const std::string& loop, const Halide::Target& target);

// Schedules a product's update, and its start if that is zero, as that pass takes them.
void leave_to_matrix_instructions(Halide::Stage stage, const Halide::Var& column,
                                  const Halide::Var& row, const Halide::Var& thread,
                                  const MatrixTile& tile,
                                  const std::vector<Halide::RVar>& k_and_step = {});

}  // namespace autokernel::schedules
