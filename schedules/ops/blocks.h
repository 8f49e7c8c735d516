// Schedules for block-quantised weights.
#pragma once

#include "schedules/ops/conv.h"

namespace autokernel::schedules {

// A matmul defines only some of these.
struct BlockStages {
  Halide::Func padded{"padded"};  // (k in its part of 16, row in its strip, part, strip)
  // The input in int8, alike. For each block: its largest magnitude, its sum, and what the matmul
  // needs of those.
  Halide::Func bytes{"bytes"}, largest{"largest"}, totals{"totals"}, factors{"factors"};
  Halide::Func weights{"real_weights"};   // (column, k in its part of 16, part)
  Halide::Func block_sums{"block_sums"};  // (column, row, block)
  Halide::Func sums{"sums"};
  Halide::Func output;
  Buffers packed;
  Expr task_rows, task_columns;
  std::vector<Case> usual;
  std::vector<Expr> usual_blocks;
};

RegisterTile block_tile(bool sums_by_block, bool has_one_row, const Halide::Target& target);

// For a CPU.
void schedule_block_matmul(const Halide::Pipeline& pipeline, BlockStages stages, bool has_one_row,
                           const Halide::Target& target);
void schedule_block_packing(Halide::Func words, Halide::Func steps, Halide::Func zeros,
                            const Halide::Target& target);

// A GPU's thread, or a step of a CPU's loop, for each point.
void schedule_points_plainly(const Halide::Pipeline& pipeline, Halide::Func output,
                             const Halide::Target& target);

}  // namespace autokernel::schedules
