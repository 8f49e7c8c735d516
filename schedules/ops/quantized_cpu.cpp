#include "schedules/ops/quantized.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/registers.h"
#include "schedules/passes/word_dots.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Var;

void schedule_terms(const Halide::Pipeline& pipeline, const QuantizedTerms& terms,
                    const Halide::Target& target) {
  const Var term("term");
  any_strides(terms.buffers);
  for (Halide::Func scalar : terms.scalars) scalar.compute_root();
  for (Halide::Func vector : terms.vectors) {
    vector.compute_root().rename(vector.args()[0], term).never_partition_all();
    if (vector.has_update_definition())
      vector.update().rename(vector.rvars()[0], Halide::RVar(term.name())).never_partition_all();
  }
  vectorize_where_dense(pipeline, term.name(), {target.natural_vector_size<float>(), true});
  take_branches(pipeline);
}

void schedule_column_sums(Halide::Func sums) {
  const Var column = sums.args()[0];
  const std::vector<Halide::RVar> k = sums.rvars();
  any_strides({sums.output_buffer()});
  sums.output_buffer().dim(0).set_stride(1);
  sums.bound(column, 0, kPanelWidth).vectorize(column);
  sums.update().reorder(k[0], column, k[1]).atomic().vectorize(k[0]).vectorize(column);
}

// A few channels of a tile of the image are staged once, and stay in the first-level cache for all
// their taps.
void schedule_quantized_depthwise(const Halide::Pipeline& pipeline, DepthwiseStages stages,
                                  const QuantizedTerms& terms, const Halide::Target& target) {
  constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
  constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;
  constexpr int kPixelsAtOnce = 4, kTileWidth = 28;
  const int lanes = target.natural_vector_size<float>(), channels = 2 * lanes;
  const std::vector<Var> at = stages.output.args();
  const Var &c = at[0], &x = at[1], &y = at[2];
  const Var element("element"), pixel("pixel"), line("line"), block("block"), tile("tile"),
      lane("lane");
  const Var staged_element("staged_element"), staged_pixel("staged_pixel");
  any_strides({stages.input});
  stages.output.split(c, block, element, channels, kGuard)
      .split(block, c, block, max(stages.task_channels / channels, 1), kGuard)
      .split(x, tile, pixel, kTileWidth, kGuard)
      .split(y, y, line, max(stages.task_lines, 1), kGuard)
      .reorder(element, pixel, line, block, tile, c, y)
      .never_partition_all();
  parallel_tasks(pipeline, stages.output, {c, y, at[3]});

  const bool in_words = !stages.taps.defined();
  const auto in_vectors = [&](Halide::Stage stage) {
    stage.split(c, c, lane, lanes, kRoundUp).vectorize(lane).unroll(c).never_partition_all();
  };
  for (Halide::Func func : {stages.staged, stages.taps, stages.sums}) {
    if (!func.defined()) continue;
    func.compute_at(stages.output, in_words || func.name() == stages.sums.name() ? line : block)
        .align_bounds(c, channels)
        .bound_extent(c, channels);
    in_vectors(func);
  }
  const int last = stages.staged.num_update_definitions() - 1;
  for (int margin = 0; margin < last; ++margin) in_vectors(stages.staged.update(margin));
  stages.staged.update(last).rename(c, staged_element).rename(x, staged_pixel);
  single_point(stages.sums, 2);
  stages.sums.bound_storage(x, kTileWidth);
  const std::vector<Halide::RVar> tap = stages.sums.rvars();
  Halide::Stage update = stages.sums.update();
  update.split(c, c, lane, lanes, kRoundUp)
      .split(x, x, pixel, kPixelsAtOnce, kRoundUp)
      .reorder(lane, c, pixel, tap[0], tap[1], x)
      .vectorize(lane)
      .unroll(c)
      .unroll(pixel)
      .never_partition_all();
  for (const Expr& window : stages.usual_windows) update.specialize(window).unroll(tap[0]);
  accumulate_in_registers(pipeline, stages.sums.name(), tap[1].name());
  start_sums_in_registers(pipeline, stages.sums.name());

  if (in_words) lower_word_dots(pipeline, target);

  for (const int vectors : {2, 1}) {
    if (vectors * lanes < kPanelWidth && vectors == 1) continue;
    version_rows_for_cases(pipeline, {staged_pixel.name(), staged_element.name(), vectors, lanes},
                           stages.usual_inputs);
    version_rows_for_cases(pipeline, {pixel.name(), element.name(), vectors, lanes}, terms.usual);
  }
  for (const Var& loop : {staged_element, element})
    vectorize_where_dense(pipeline, loop.name(), {std::min(lanes, 8)});
  schedule_terms(pipeline, terms, target);
}

}  // namespace autokernel::schedules
