// What the CPU's matmuls by panels of block-quantised weights share.
#pragma once

#include "schedules/ops/conv.h"
#include "schedules/passes/prefetch.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

class PanelTiles {
 protected:
  static constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
  static constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

  PanelTiles(const Halide::Pipeline& pipeline, const Halide::Func& output, RegisterTile tile,
             const Expr& task_rows, const Expr& task_columns, const Halide::Target& target)
      : pipeline_(pipeline),
        target_(target),
        lanes_(target.natural_vector_size<float>()),
        tile_(tile),
        column_(output.args()[0]),
        row_(output.args()[1]),
        output_(output),
        task_strips_(max((task_rows - 1) / tile.rows + 1, 1)),
        task_tiles_(max(task_columns / tile.columns, 1)) {}

  // A task has some tiles' columns and some strips of rows, and sums one tile's columns at a time.
  void share_out(Halide::Func sums) {
    output_.split(column_, tile_at_, element_, tile_.columns, kGuard)
        .split(tile_at_, task_column_, tile_at_, task_tiles_, kGuard)
        .split(row_, task_row_, tile_row_, task_strips_ * tile_.rows, kGuard)
        .reorder(element_, tile_row_, tile_at_, task_column_, task_row_)
        .never_partition_all();
    parallel_tasks(pipeline_, output_, {task_column_, task_row_});
    sums.compute_at(output_, tile_.rows == 1 ? tile_row_ : tile_at_)
        .align_bounds(column_, tile_.columns)
        .bound_extent(column_, tile_.columns)
        .align_bounds(row_, tile_.rows);
    in_vectors(sums);
  }

  Halide::Stage in_vectors(Halide::Stage stage) const {
    return stage.split(column_, column_, lane_, lanes_, kRoundUp)
        .vectorize(lane_)
        .unroll(column_)
        .never_partition_all();
  }

  // A little in each iteration of `step`. Call it before share_out(), which collapses the tasks'
  // loops.
  void prefetch_next_tile(const std::vector<Halide::ImageParam>& buffers, const Halide::Var& step) {
    const Expr column =
        (index_of(task_column_.name()) * task_tiles_ + index_of(tile_at_.name()) + 1) *
        tile_.columns;
    for (const Halide::ImageParam& packed : buffers) {
      const Expr panel = stride_of(packed, packed.dimensions() - 1);
      prefetch_during(pipeline_,
                      {packed, column / kPanelWidth * panel, 1, 0,
                       std::max(tile_.columns / kPanelWidth, 1) * panel},
                      tile_at_.name(), step.name());
    }
  }

  // A tile's results lie in rows that are far apart, where the processor does not foresee them.
  void prefetch_results(const Halide::OutputImageParam& matrix, const Expr& is_used) {
    const Expr column =
        (index_of(task_column_.name()) * task_tiles_ + index_of(tile_at_.name())) * tile_.columns;
    const Expr strip = index_of(task_row_.name()) * task_strips_ + index_of(strip_.name());
    for (int row = 0; row < tile_.rows; ++row) {
      prefetch_in_each(pipeline_, strip_.name(), matrix,
                       (strip * tile_.rows + row) * stride_of(matrix, 1) + column, tile_.columns,
                       is_used);
    }
  }

  Halide::Pipeline pipeline_;
  Halide::Target target_;
  int lanes_;
  RegisterTile tile_;
  Halide::Var column_, row_;
  Halide::Var task_column_{"task_column"}, task_row_{"task_row"}, tile_at_{"tile"}, strip_{"strip"};
  Halide::Var tile_row_{"tile_row"}, element_{"element"}, lane_{"lane"};

 private:
  Halide::Func output_;
  Expr task_strips_, task_tiles_;
};

}  // namespace autokernel::schedules
