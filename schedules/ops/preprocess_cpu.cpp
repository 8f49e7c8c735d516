#include "schedules/ops/preprocess.h"

#include "schedules/passes/prefetch.h"

namespace autokernel::schedules {

using Halide::Expr;
using Halide::Func;
using Halide::TailStrategy;
using Halide::Var;

namespace {

int frame_lanes(const Halide::Target& target) {
  return std::max(target.natural_vector_size<float>(), 8);
}

// Between the rows' bursts of stores, the processor's own prefetching stops.
Stmt with_output_prefetched(const Stmt& statement) {
  constexpr int kAhead = 256;
  return replace_nodes<ir::Store>(statement, [](const ir::Store* op) -> Stmt {
    const auto* lanes = op->index.as<ir::Ramp>();
    if (!op->param.defined() || lanes == nullptr || !ir::is_const_one(lanes->stride)) return op;
    return ir::Block::make(prefetch(op->name, op->value.type().element_of(), lanes->base, kAhead),
                           op);
  });
}

}  // namespace

void schedule_frame_output(Func output, bool is_turned, const Halide::Target& target) {
  constexpr int kStripRows = 16;
  Halide::OutputImageParam result = output.output_buffer();
  any_strides({result});
  result.dim(0).set_extent(3);
  const int dense = is_turned ? 2 : 1;
  const Var c = output.args()[0], along = output.args()[dense], row = output.args()[3 - dense],
            strip("strip"), run("run"), lane("lane");
  output.split(along, run, lane, frame_lanes(target))
      .split(row, strip, row, kStripRows, TailStrategy::GuardWithIf);
  output.reorder(c, lane, run, row, strip)
      .unroll(c)
      .vectorize(lane)
      .parallel(strip)
      .never_partition_all();
  output.specialize(result.dim(dense).stride() == 1);
  output.specialize(result.dim(0).stride() == 1 && result.dim(dense).stride() == 3);
}

void schedule_frame_pairs(const Halide::Pipeline& pipeline, FramePairs stages, Buffers planes,
                          const Expr& alternates, bool is_turned, const Halide::Target& target) {
  Func output = pipeline.outputs()[0];
  any_strides(planes);
  for (Halide::OutputImageParam& plane : planes) plane.dim(0).set_stride(1);
  schedule_frame_output(output, is_turned, target);
  for (Func table : {stages.columns, stages.rows, stages.starts})
    table.compute_root().vectorize(table.args()[0], frame_lanes(target), TailStrategy::RoundUp);
  const Var along = output.args()[is_turned ? 2 : 1], row = output.args()[is_turned ? 1 : 2],
            run("run"), lane("lane");
  stages.resized.compute_at(output, run).vectorize(along);

  // A whole row is copied first: a vector's load would wait long for the small stores just before
  // it.
  for (Func words : {stages.near, stages.far}) {
    if (!words.defined()) continue;
    const Var byte = words.args()[0], line = words.args()[3], half("half");
    const int bytes = !alternates.defined() ? 8 : words.name() == stages.near.name() ? 2 : 4;
    words.compute_at(output, row).bound(byte, 0, bytes).reorder_storage(byte, along, row, line);
    words.split(along, along, lane, 8, TailStrategy::RoundUp).reorder(byte, lane, line, along, row);
    words.unroll(lane).unroll(line).never_partition_all();
    if (bytes == 4) {
      words.specialize(alternates).vectorize(byte);
      words.split(byte, half, byte, 2).unroll(half);
    }
    words.vectorize(byte);
  }
  add_pass(pipeline, with_output_prefetched);
}

void schedule_frame_rows(const Halide::Pipeline& pipeline, FrameRows stages, Buffers planes,
                         const Halide::Target& target) {
  constexpr int kPixelLanes = 4;
  const int lanes = frame_lanes(target);
  Func output = pipeline.outputs()[0];
  any_strides(planes);
  planes[0].dim(0).set_stride(1);
  schedule_frame_output(output, false, target);
  const Var c = output.args()[0], x = output.args()[1], y = output.args()[2], run("run"),
            lane("lane");
  stages.row_taps.compute_at(output, y);
  stages.column_taps.compute_root().vectorize(x, lanes, TailStrategy::RoundUp);

  // A pixel's channels are one short vector, so that picking pixels takes no gathers.
  Func resized = stages.resized;
  resized.compute_at(output, y)
      .bound(c, 0, kPixelLanes)
      .vectorize(c)
      .unroll(x, 4)
      .never_partition_all();
  resized.update().reorder(c, x, resized.rvars()[0]).vectorize(c).never_partition_all();

  Func sums = stages.sums, blended = stages.blended;
  const bool is_yuv = sums.outputs() == 3;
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
