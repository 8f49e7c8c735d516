// Attention on tensor cores. A block owns some queries, and its warps keep their scores and sums in
// registers while the keys stream through shared memory.
#pragma once

#include "schedules/layouts.h"
#include "schedules/ops/reduction.h"
#include "schedules/passes/block_steps.h"
#include "schedules/passes/matrix_instructions.h"

namespace autokernel::schedules {

struct AttentionTiling {
  bool by_warp_groups;
  int rows;       // Queries of a block,
  int warp_rows;  // and of a warp.
  int span;       // Keys of a step.
  int features;   // The most that a query or a value has.
  int slots;
  int resident_blocks;
  bool sliced;  // Blocks share the keys out, and a second kernel merges their results.
};

// Those of a step are over (x, row, step) and then the tile: (slice, query block, head, batch).
// The others lack the step. x is a key of the step or a feature, and for what a row has one of, a
// place in its quad. Halide goes by their names, so the weights are totalled, and leave their
// registers, before the second product.
struct AttentionTileStages {
  Halide::Func scores{"scores"}, peak, weights{"weights"}, rounded{"rounded_weights"}, total,
      fall{"fall"}, mixed{"weighted_values"};
  Halide::Func state{"state"}, earlier{"earlier"};  // Each is {peak, total, mixed}.
  Halide::Func finished{"finished"};                // The rounded results, or a slice's state.
  Halide::Func merged{"merged"};                    // Over the slices.
};

class AttentionTiles {
 public:
  static constexpr int kPanel = 64;  // Features that lie together in shared memory.

  AttentionTiles(const AttentionTiling& tiling, const Element& element,
                 const Halide::Target& target);

  // An operand in f32, as (feature, row of the tile) and then `others`. The tile starts at row
  // `first` of `matrix`, which is (head, batch). Outside the buffer it is 0.
  Halide::Func queries(const Halide::ImageParam& buffer, const Expr& first,
                       const std::vector<Expr>& matrix, const std::vector<Halide::Var>& others);
  Halide::Func streamed(const Halide::ImageParam& buffer, const Expr& first,
                        const std::vector<Expr>& matrix, const std::vector<Halide::Var>& others);

  // Combines `start` and a row of `source`. Each thread of the row's quad gets the result.
  Halide::Func reduce(const std::string& name, const Reduction& how, const Halide::Func& source);

  struct Grid {
    Expr blocks;         // How many run at once.
    Expr in_pairs;       // As in Dealing.
    Expr section_heads;  // Those whose first query blocks run before their second.

    OptionalInputs inputs_of_block;  // It reads one element of each.
  };

  void apply(const Halide::Pipeline& pipeline, AttentionTileStages stages,
             const Halide::Func& output, const Grid& grid);

 private:
  MatrixTile tile_of(int columns) const;
  Halide::Func widened(const Expr& stored, const std::vector<Halide::Var>& at) const;
  Halide::LoopLevel write_results(Halide::Func results, Halide::Func output,
                                  const Grid& grid) const;
  Halide::LoopLevel write_slices(const AttentionTileStages& stages, Halide::Func output) const;
  void in_registers(Halide::Func func, const Halide::LoopLevel& level, int columns) const;
  void stage_operands(const Halide::LoopLevel& block, const Halide::LoopLevel& step) const;

  AttentionTiling tiling_;
  Element element_;
  Halide::Target target_;
  bool bulk_;
  Halide::Func queries_;
  std::vector<Halide::Func> streamed_, shares_;
  Halide::Var x_{"x"}, y_{"y"}, thread_{"thread"};
};

struct MaskStages {
  static constexpr int kRun = 32, kLanes = 128;  // The rows that are loaded together, and the keys.

  Halide::Func kinds{"kinds"};    // (key, block, batch)
  Halide::Func shares{"shares"};  // (lane, block, batch)
  Halide::Func found{"found"};    // (block, batch)
};

void schedule_mask_bounds(MaskStages stages, Halide::Func bounds);

}  // namespace autokernel::schedules
