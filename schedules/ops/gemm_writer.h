// How a block that stays on its multiprocessor finishes a tile of C. A panel at a time, its warps
// take the epilogue's steps in their fragments. The copy engine brings the residual, and takes C.
#pragma once

#include "schedules/ops/gemm.h"
#include "schedules/passes/async_staging.h"
#include "schedules/passes/fragments.h"

namespace autokernel::schedules {

class TileWriter {
 public:
  TileWriter(const Finishing& how, const MatrixTile& tile, const Element& element);

  // Of C, at the product's point.
  Halide::Expr element() const { return element_; }

  // `columns` and `rows` are C's loops within its `block`.
  void schedule(Halide::Func output, const Halide::Var& columns, const Halide::Var& rows,
                const Halide::Var& block, const Halide::Var& thread);

  // The passes that come before those of the product, whose steps are `loop`.
  void prepare(const Halide::Pipeline& pipeline, const std::string& loop) const;

  BoxedOutput output() const {
    return {rounded_.name(), panel_.name(), residual_.name(), has_residual_, row_bytes_};
  }

 private:
  MatrixTile tile_;
  int row_bytes_, width_;  // Of a panel.
  Halide::Expr has_residual_, has_bias_, element_;
  Halide::Var x_{"panel_column"}, y_{"tile_row"}, panel_{"output_panel"};
  Halide::Func residual_{"residual_tile"}, sums_{"panel_sums"}, finishing_{"finishing"},
      rounded_{"rounded"};
};

}  // namespace autokernel::schedules
