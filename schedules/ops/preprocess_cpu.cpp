#include "schedules/ops/preprocess.h"

namespace autokernel::schedules {

using Halide::Expr;
using Halide::Func;
using Halide::Stage;
using Halide::TailStrategy;
using Halide::Var;

void schedule_frame_rows(const Halide::Pipeline& pipeline, FrameRows stages, Buffers planes,
                         const Halide::Target& target) {
  constexpr int kStripRows = 16, kPixelLanes = 4;
  const int lanes = std::max(target.natural_vector_size<float>(), 8);
  Func output = pipeline.outputs()[0];
  Halide::OutputImageParam result = output.output_buffer();
  any_strides(planes);
  any_strides({result});
  planes[0].dim(0).set_stride(1);
  result.dim(0).set_extent(3);

  const Var c = output.args()[0], x = output.args()[1], y = output.args()[2], strip("strip"), lane("lane");
  output.reorder(c, x, y).unroll(c).split(y, strip, y, kStripRows, TailStrategy::GuardWithIf).parallel(strip);
  output.split(x, x, lane, lanes).vectorize(lane).never_partition_all();
  output.specialize(result.dim(1).stride() == 1);
  output.specialize(result.dim(0).stride() == 1 && result.dim(1).stride() == 3);
  stages.row_taps.compute_at(output, y);
  stages.column_taps.compute_root().vectorize(x, lanes, TailStrategy::RoundUp);

  // A pixel's channels are one short vector, so that picking pixels takes no gathers.
  Func resized = stages.resized;
  resized.compute_at(output, y).bound(c, 0, kPixelLanes).vectorize(c).unroll(x, 4).never_partition_all();
  resized.update().reorder(c, x, resized.rvars()[0]).vectorize(c).never_partition_all();

  Func sums = stages.sums, blended = stages.blended;
  const bool is_yuv = sums.outputs() == 3;
  const Var run("run");
  blended.compute_at(output, y).split(x, run, lane, is_yuv ? lanes : 2 * lanes).vectorize(lane);
  sums.compute_at(blended, run).store_in(Halide::MemoryType::Register).vectorize(x);
  sums.update().reorder(x, sums.rvars()[0]).vectorize(x);
  if (!is_yuv) return;
  // Even starts let two pixels share their chroma's loads.
  planes[0].dim(0).set_extent(planes[1].width() * 2);
  planes[2].dim(0).set_stride(planes[1].dim(0).stride());
  blended.bound(c, 0, kPixelLanes).unroll(c).reorder(c, lane, run).never_partition_all();
  for (const int step : {1, 2}) blended.specialize(planes[1].dim(0).stride() == step);
}

}  // namespace autokernel::schedules
