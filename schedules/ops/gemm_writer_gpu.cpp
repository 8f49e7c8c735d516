#include "schedules/ops/gemm_writer.h"

#include "schedules/passes/line_prefetch.h"
#include "schedules/passes/ptx_math.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::Var;

TileWriter::TileWriter(const Finishing& how, const MatrixTile& tile, const Element& element)
    : tile_(tile),
      row_bytes_(tile.columns * element.type.bytes() % 128 == 0 ? 128 : 64),
      width_(row_bytes_ / element.type.bytes()),
      has_residual_(how.has_residual),
      has_bias_(how.has_bias) {
  const std::vector<Var> of_c = how.product.args();
  const Var across("tile_across"), down("tile_down");
  const std::vector<Var> at{x_, y_, panel_, across, down, of_c[2], of_c[3]};
  const Expr column = across * tile.columns + panel_ * width_ + x_, row = down * tile.rows + y_;
  const Expr width = how.residual.width(), height = how.residual.height();
  residual_(at) = element_or_zero(how.residual, {column, row, at[5], at[6]}, width, height);
  sums_(at) = how.product(column, row, at[5], at[6]);
  finishing_(at) = how.alpha * sums_(at);
  const std::vector<Expr> inside{clamp_vector(column, width, 2), min(row, height - 1), at[5],
                                 at[6]};
  for (const auto& [when, change] : how.steps(inside, residual_(at)))
    finishing_(at) = branch(when, change(finishing_(at)), finishing_(at));
  rounded_(at) = narrowed_in_pairs(element, finishing_(at));
  const Expr x = of_c[0], y = of_c[1];
  element_ = element_for(rounded_(x % width_, y % tile.rows, x % tile.columns / width_,
                                  x / tile.columns, y / tile.rows, at[5], at[6]),
                         {x, y, at[5], at[6]});
}

void TileWriter::schedule(Func output, const Var& columns, const Var& rows, const Var& block,
                          const Var& thread) {
  // Any order will do, as the engine replaces these loops.
  const Var box("box");
  output.split(columns, box, columns, width_, Halide::TailStrategy::RoundUp)
      .reorder(rows, box, columns)
      .gpu_threads(columns);
  const MatrixTile panel{true, tile_.rows, width_, tile_.warp_rows, width_};
  for (Func func : {residual_, sums_, finishing_, rounded_})
    func.store_in(Halide::MemoryType::Register).bound(x_, 0, width_).bound(y_, 0, tile_.rows);
  for (Func func : {residual_, rounded_})
    single_point(func.compute_at(output, block).bound(panel_, 0, tile_.columns / width_), 3);
  copy_in_boxes(residual_, thread, true);
  residual_.rename(panel_, box);
  hold_as_fragments(rounded_, x_, y_, thread, panel);
  for (Func func : {sums_, finishing_}) {
    single_point(func.compute_at(rounded_, panel_), 2);
    hold_as_fragments(func, x_, y_, thread, panel);
  }
  for (int update = 0; update < finishing_.num_update_definitions(); ++update)
    hold_as_fragments(finishing_.update(update), x_, y_, thread, panel);
}

void TileWriter::prepare(const Halide::Pipeline& pipeline, const std::string& loop) const {
  prefetch_before(pipeline, loop, "bias", has_bias_);
  skip_updates_together(pipeline, finishing_.name());
  version_for_steps(pipeline, sums_.name(), panel_.name(), tile_.columns / width_);
  keep_in_fragments(pipeline, {sums_.name(), finishing_.name()}, loop);
}

}  // namespace autokernel::schedules
