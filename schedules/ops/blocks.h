// Schedules for block-quantised weights.
#pragma once

#include "schedules/ops/conv.h"

namespace autokernel::schedules {

// A matmul defines only some of these.
struct BlockStages {
  Halide::Func padded{"padded"};          // (k in its part of 16, row in its strip, part, strip)
  Halide::Func weights{"unpacked"};       // (column, k or word in its part, part)
  Halide::Func pair_sums{"pair_sums"};    // (column, row, run in its block, block)
  Halide::Func block_sums{"block_sums"};  // (column, row, block)
  Halide::Func sums{"sums"};
  Halide::Func output;
  std::vector<Halide::ImageParam> packed;  // Words, scales and zero points.
  Halide::ImageParam residual;
  Expr has_residual;
  Expr task_rows, task_columns;
  Expr parts;  // Of a block.
  std::vector<Case> usual;
  std::vector<Expr> usual_blocks;
  Expr usual_parts;
};

// An input on its way to int8.
struct QuantizingStages {
  Halide::Func padded{"padded"};                                               // (k, row)
  Halide::Func largest{"largest"}, inverse{"inverse_step"}, totals{"totals"};  // (block, row)
  Halide::Func bytes, factors;
};

RegisterTile block_tile(const BlockStages& stages, bool has_one_row, const Halide::Target& target);

// For a CPU.
void schedule_block_matmul(const Halide::Pipeline& pipeline, BlockStages stages, bool has_one_row,
                           const Halide::Target& target);
void schedule_block_quantizing(const Halide::Pipeline& pipeline, QuantizingStages stages,
                               const Halide::Target& target);
void schedule_block_packing(const Halide::Pipeline& pipeline, Halide::Func words,
                            const Halide::Func& steps, const Halide::Func& zeros,
                            const Halide::Target& target);

// A GPU's thread, or a step of a CPU's loop, for each point.
void schedule_points_plainly(const Halide::Pipeline& pipeline, const Halide::Func& output,
                             const Halide::Target& target);

}  // namespace autokernel::schedules
