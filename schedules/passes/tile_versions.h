// Versions of a tile's loops, so that whole tiles do not pay for ragged ones.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// For a loop over `variable` whose unrolled rows each have a guard, as GuardWithIf leaves them:
// makes a version with no guards for each number of rows. Stops the build unless the guards are
// nested, and stay the same throughout the loop.
void one_version_per_height(const Halide::Pipeline& pipeline, const std::string& variable);

// Copies the body of each loop over `variable`, for when all such guards in it hold. With nothing
// shared between that copy and the ragged ones, LLVM keeps its sums in registers.
void full_height_apart(const Halide::Pipeline& pipeline, const std::string& variable);

struct Tile {
  std::string sums;  // A Func of just the tile's size, that the loops read.
  std::string row;   // The loops' variables.
  std::string column;
  int rows;
  int columns;
  int lanes;
};

// Values of scalar inputs and of strides.
using Case = std::vector<std::pair<Expr, int>>;

// Adds a version of a tile's two loops for each case, taken when the tile is whole: a straight run
// of vectors, with none of the branch()es that the case decides.
void version_for_cases(const Halide::Pipeline& pipeline, const Tile& tile,
                       const std::vector<Case>& cases);

struct RowVectors {
  std::string row;  // The loops' variables.
  std::string column;
  int vectors;  // Side by side.
  int lanes;
  bool masked_tail = false;  // For one vector: the cases take the columns that remain, too.
};

// The same for two loops of any extents: a case takes the columns some vectors at a time, down all
// the rows, and leaves the loops the columns that remain.
void version_rows_for_cases(const Halide::Pipeline& pipeline, const RowVectors& loops,
                            const std::vector<Case>& cases);

// The same for one case of each loop over `variable`.
void version_loop_for_case(const Halide::Pipeline& pipeline, const std::string& variable,
                           const Case& usual);

// The same for the last stage of a GPU kernel, which stores `output`. With no branches between
// them, a thread's loads are all in flight at once.
void version_stores_for_cases(const Halide::Pipeline& pipeline, const std::string& output,
                              const std::vector<Case>& cases);

}  // namespace autokernel::schedules
