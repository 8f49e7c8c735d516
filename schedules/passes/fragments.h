// A block's tile, spread over its threads' registers as tensor cores hold it.
#pragma once

#include <optional>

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

// The threads that share a row of a warp's tile. Each holds two of every eight columns.
constexpr int kQuad = 4;

inline Expr place_in_quad(const Expr& column) { return column % 8 / 2; }

// Gives each thread the points of `stage`'s tile whose sums it holds, as unrolled pairs. Whatever
// reads the sums must be scheduled so.
void hold_as_fragments(Halide::Stage stage, const Halide::Var& column, const Halide::Var& row,
                       const Halide::Var& thread, const MatrixTile& tile);

// The same for a stage with one point for each thread of each row's quad. Warps have whole rows.
void hold_for_quads(Halide::Stage stage, const Halide::Var& place, const Halide::Var& row,
                    const Halide::Var& thread, const MatrixTile& tile);

// For a stage that reads such a tile from shared memory: each warp takes its own rows, some in each
// round. `column` counts a row's `vectors`.
void read_in_rows(Halide::Stage stage, const Halide::Var& column, const Halide::Var& row,
                  const Halide::Var& thread, const MatrixTile& tile, int vectors);

// For Funcs that the kernel with a loop over `loop` computes for its block, in
// MemoryType::Register: each element lives in a register of the thread that writes it. Another
// thread of that warp gets it by a shuffle, which no branch may divide. Stops the build if an
// access needs more than that.
void keep_in_fragments(const Halide::Pipeline& pipeline, const std::vector<std::string>& funcs,
                       const std::string& loop);

// The same for one Func of a kernel. With a `layout`, its registers are those that the matrix
// instructions name.
Stmt in_fragments(const Stmt& kernel, const std::string& func,
                  const std::optional<MatrixTile>& layout = {});

// "{%sums_4,%sums_5}", of a Func that has a layout. A register holds one or two elements.
std::string fragment_list(const std::string& func, int first, int count);
std::string fragment_name(const std::string& func, int number);
Stmt declare_fragments(const std::string& func, int count);

}  // namespace autokernel::schedules
