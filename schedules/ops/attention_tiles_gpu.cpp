#include "schedules/ops/attention_tiles.h"

#include "schedules/passes/async_staging.h"
#include "schedules/passes/block_steps.h"
#include "schedules/passes/feedback.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/persistent_blocks.h"
#include "schedules/passes/ptx_math.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::LoopLevel;
using Halide::MemoryType;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

constexpr int kLanes = 8;

template <class Item>
std::vector<Item> joined(std::vector<Item> first, const std::vector<Var>& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

void in_whole_vectors(const Halide::OutputImageParam& buffer) {
  any_strides({buffer});
  whole_vectors(buffer, 0, kLanes);
}

// As a tree, whose steps overlap.
Expr combined(const Reduction& how, const std::function<Expr(int)>& term, int first, int count) {
  if (count == 1) return term(first);
  return how.combine(combined(how, term, first, count / 2),
                     combined(how, term, first + count / 2, count - count / 2));
}

// `lanes` neighbouring features are read together.
Expr element_within(const Halide::ImageParam& buffer, const Expr& feature, const Expr& row,
                    const std::vector<Expr>& matrix, int lanes) {
  const Expr value =
      buffer(unsafe_promise_clamped(feature, 0, buffer.width() - 1),
             unsafe_promise_clamped(row, 0, buffer.height() - 1), matrix[0], matrix[1]);
  return select(feature / lanes * lanes < buffer.width() && row >= 0, value, cast(value.type(), 0));
}

}  // namespace

AttentionTiles::AttentionTiles(const AttentionTiling& tiling, const Element& element,
                               const Halide::Target& target)
    : tiling_(tiling), element_(element), target_(target), bulk_(tiling.by_warp_groups) {}

MatrixTile AttentionTiles::tile_of(int columns) const {
  return {tiling_.by_warp_groups, tiling_.rows, columns, tiling_.warp_rows, columns};
}

Func AttentionTiles::widened(const Expr& stored, const std::vector<Var>& at) const {
  Func result("widened");
  result(at) = element_.widened(stored, target_);
  return result;
}

Func AttentionTiles::queries(const Halide::ImageParam& buffer, const Expr& first,
                             const std::vector<Expr>& matrix, const std::vector<Var>& others) {
  if (bulk_) {
    Func result = streamed(buffer, first, matrix, others);
    queries_ = streamed_.back();
    streamed_.pop_back();
    return result;
  }
  in_whole_vectors(buffer);
  const std::vector<Var> at = joined<Var>({x_, y_}, others);
  const Expr value = buffer(clamp_vector(x_, buffer.width(), 2),
                            min(first + y_, buffer.height() - 1), matrix[0], matrix[1]);
  queries_ = Func("query_tile");
  queries_(at) = select(x_ / 2 * 2 < buffer.width(), value, cast(value.type(), 0));
  return widened(queries_(at), at);
}

Func AttentionTiles::streamed(const Halide::ImageParam& buffer, const Expr& first,
                              const std::vector<Expr>& matrix, const std::vector<Var>& others) {
  in_whole_vectors(buffer);
  const Var panel("panel");
  const Expr feature = panel * kPanel + x_, row = first + y_;
  Func tile(buffer.name() + "_tile");
  tile(joined<Var>({x_, y_, panel}, others)) =
      bulk_ ? element_or_zero(buffer, {feature, row, matrix[0], matrix[1]}, buffer.width(),
                              buffer.height())
            : element_within(buffer, feature, row, matrix, kLanes);
  streamed_.push_back(tile);
  return widened(tile(joined<Expr>({x_ % kPanel, y_, x_ / kPanel}, others)),
                 joined<Var>({x_, y_}, others));
}

Func AttentionTiles::reduce(const std::string& name, const Reduction& how, const Func& source) {
  const std::vector<Var> at = source.args(), rest(at.begin() + 1, at.end());
  Func shares(name + "_shares"), result(name);
  const auto own = [&](int i) -> Expr {
    return source(joined<Expr>({i / 2 * 8 + x_ * 2 + i % 2}, rest));
  };
  shares(at) = combined(how, own, 0, tiling_.span / kQuad);
  // Each neighbour's place differs in fixed bits.
  const std::array<Expr, kQuad> places{x_, (5 - x_) % kQuad, (x_ + 2) % kQuad, 3 - x_};
  const auto of_quad = [&](int i) -> Expr { return shares(joined<Expr>({places[i]}, rest)); };
  result(at) = how.combine(how.start, combined(how, of_quad, 0, kQuad));
  shares_.push_back(shares);
  return result;
}

void AttentionTiles::in_registers(Func func, const LoopLevel& level, int columns) const {
  single_point(func, 2);
  func.compute_at(level)
      .store_in(MemoryType::Register)
      .bound(x_, 0, columns)
      .bound(y_, 0, tiling_.rows);
}

void AttentionTiles::stage_operands(const LoopLevel& block, const LoopLevel& step) const {
  const auto stage = [&](Func tile, const LoopLevel& level, int rows) {
    single_point(tile, 3);
    tile.compute_at(level)
        .store_in(MemoryType::Register)
        .bound(x_, 0, kPanel)
        .bound(y_, 0, rows)
        .bound(tile.args()[2], 0, tiling_.features / kPanel);
    bulk_ ? copy_in_boxes(tile, thread_, true)
          : copy_in_vectors(tile, thread_, tile_of(8).threads(), true);
  };
  for (const Func& tile : streamed_) stage(tile, step, tiling_.span);
  if (bulk_) return stage(queries_, block, tiling_.rows);
  in_registers(queries_, block, tiling_.features);
  hold_as_fragments(queries_, x_, y_, thread_, tile_of(tiling_.features));
}

// The fragments become wide rows in shared memory.
LoopLevel AttentionTiles::write_results(Func results, Func output, const Grid& grid) const {
  const std::vector<Var> at = output.args();
  const Var lane("lane"), panel = results.args()[2], block("block"), section("section");
  if (!bulk_) output.split(x_, x_, lane, kLanes, kRoundUp).vectorize(lane);
  output.split(x_, panel, x_, bulk_ ? kPanel : kPanel / kLanes, kGuard)
      .split(y_, block, y_, tiling_.rows, kGuard)
      .split(at[2], section, at[2], max(grid.section_heads, 1), kGuard)
      .fuse(section, at[3], section)
      .reorder(x_, y_, panel, at[2], block, section)
      .gpu_blocks(at[2], block, section)
      .never_partition_all();
  single_point(results, 3);
  results.compute_at(output, at[2])
      .bound(x_, 0, kPanel)
      .bound(y_, 0, tiling_.rows)
      .bound(panel, 0, tiling_.features / kPanel)
      .unroll(panel);
  hold_as_fragments(results.reorder(panel, x_, y_), x_, y_, thread_, tile_of(kPanel));
  if (bulk_) {
    results.store_in(MemoryType::Register);
    output.reorder(y_, panel, x_).gpu_threads(x_);
  } else {
    // Padded, so that the rows of a fragment fall in different banks.
    results.store_in(MemoryType::GPUShared).bound_storage(x_, kPanel + 8);
    read_in_rows(output.reorder(panel, x_, y_), x_, y_, thread_, tile_of(kPanel), kPanel / kLanes);
  }
  return {output, at[2]};
}

LoopLevel AttentionTiles::write_slices(const AttentionTileStages& stages, Func output) const {
  const std::vector<Var> at = output.args();
  const Var block("block");
  output.split(x_, block, x_, 32, kGuard)
      .fuse(at[2], at[3], at[2])
      .gpu_threads(x_)
      .gpu_blocks(block, y_, at[2])
      .never_partition_all();
  Func merged = stages.merged, parts = stages.finished;
  // A few slices' loads are in flight together.
  merged.compute_at(output, x_).store_in(MemoryType::Register);
  single_point(merged, 0);
  merged.update().unroll(merged.rvars()[0]);

  const std::vector<Var> own = parts.args();
  parts.compute_root()
      .bound(x_, 0, tiling_.features + 8)
      .split(y_, block, y_, tiling_.rows, kGuard)
      .reorder(x_, y_, own[2], block)
      .fuse(own[3], own[4], own[3])
      .gpu_blocks(own[2], block, own[3]);
  hold_as_fragments(parts, x_, y_, thread_, tile_of(tiling_.features + 8));
  return {parts, own[2]};
}

void AttentionTiles::apply(const Halide::Pipeline& pipeline, AttentionTileStages stages,
                           const Func& output, const Grid& grid) {
  in_whole_vectors(output.output_buffer());
  const MatrixTile of_keys = tile_of(tiling_.span), of_features = tile_of(tiling_.features);
  const LoopLevel block =
      tiling_.sliced ? write_slices(stages, output) : write_results(stages.finished, output, grid);
  const Halide::RVar step = stages.state.rvars()[0];
  const LoopLevel in_step(stages.state, step);
  stage_operands(block, in_step);

  const auto as_fragments = [&](const Func& func, const LoopLevel& level, const MatrixTile& tile) {
    in_registers(func, level, tile.columns);
    hold_as_fragments(func, x_, y_, thread_, tile);
  };
  for (const Func& func : {stages.state, stages.earlier}) as_fragments(func, block, of_features);
  hold_as_fragments(stages.state.update().reorder(x_, y_, step), x_, y_, thread_, of_features);
  for (const Func& func : {stages.weights, stages.rounded}) as_fragments(func, in_step, of_keys);
  as_fragments(stages.mixed, in_step, of_features);
  leave_to_matrix_instructions(stages.mixed.update(), x_, y_, thread_, of_features,
                               stages.mixed.rvars());
  in_registers(stages.scores, in_step, tiling_.span);
  leave_to_matrix_instructions(stages.scores, x_, y_, thread_, of_keys);
  leave_to_matrix_instructions(stages.scores.update(), x_, y_, thread_, of_keys,
                               stages.scores.rvars());
  for (int update = 1; update < stages.scores.num_update_definitions(); ++update)
    hold_as_fragments(stages.scores.update(update), x_, y_, thread_, of_keys);
  std::vector<std::string> fragments{stages.state.name(), stages.weights.name()};
  shares_.insert(shares_.end(), {stages.peak, stages.fall, stages.total});
  for (const Func& func : shares_) {
    in_registers(func, in_step, kQuad);
    hold_for_quads(func, x_, y_, thread_, of_keys);
    fragments.push_back(func.name());
  }

  const std::string &loop = step.name(), &keys = streamed_[0].name(), &values = streamed_[1].name();
  load_once(pipeline, grid.inputs_of_block, loop);
  end_loop_early(pipeline, loop);
  feed_back(pipeline, stages.state, stages.earlier);
  keep_in_place(pipeline, stages.state, stages.state.outputs() - 1, stages.mixed);
  skip_updates_together(pipeline, stages.scores.name());
  round_in_pairs(pipeline);

  use_matrix_instructions(pipeline,
                          {of_keys,
                           element_,
                           stages.scores.name(),
                           {queries_.name(), true, !bulk_},
                           {keys},
                           tiling_.features},
                          loop, target_);
  use_matrix_instructions(pipeline,
                          {of_features,
                           element_,
                           stages.mixed.name(),
                           {stages.rounded.name(), true, true},
                           {values, false},
                           tiling_.span},
                          loop, target_);
  keep_in_fragments(pipeline, fragments, loop);
  if (!tiling_.sliced)
    keep_blocks_running(pipeline, loop, {bulk_ ? grid.blocks : INT32_MAX, grid.in_pairs});
  if (!bulk_) {
    stage_asynchronously(pipeline, {{keys, values}, loop, tiling_.slots, true});
    return keep_blocks_resident(pipeline, loop, tiling_.resident_blocks, target_);
  }

  stage_asynchronously(pipeline, {{queries_.name(), keys, values},
                                  loop,
                                  tiling_.slots,
                                  true,
                                  false,
                                  {tiling_.rows, tiling_.span, tiling_.span},
                                  tiling_.resident_blocks,
                                  {stages.finished.name()}});
}

}  // namespace autokernel::schedules
