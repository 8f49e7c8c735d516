// The weights stream through shared memory as they are stored, and so does the input.
#include "schedules/ops/block_tiles.h"

#include "schedules/passes/async_staging.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/line_prefetch.h"
#include "schedules/passes/ptx_math.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::LoopLevel;
using Halide::MemoryType;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

constexpr int kPanel = 64;

// Zero past the ends, in whole vectors of 16 bytes.
Expr padded(const Halide::ImageParam& buffer, const Expr& x, const Expr& y) {
  const int lanes = 16 / buffer.type().bytes();
  any_strides({buffer});
  whole_vectors(buffer, 0, lanes);
  return select(x / lanes * lanes < buffer.width() && y < buffer.height(),
                buffer(unsafe_promise_clamped(x, 0, buffer.width() - 1),
                       unsafe_promise_clamped(y, 0, buffer.height() - 1)),
                cast(buffer.type(), 0));
}

class StagedBlocks final : public BlockTiles {
 public:
  using BlockTiles::BlockTiles;

  Func product(const Halide::ImageParam& input, const Halide::ImageParam& bytes,
               const Terms& terms) override;
  void apply(const Halide::Pipeline& pipeline, const Func& output, const Tables& tables) override;

 private:
  MatrixTile tile() const {
    return {tuning_.kind == GemmKind::kWgmma, tuning_.tile_columns, tuning_.tile_rows,
            tuning_.thread_columns, tuning_.tile_rows};
  }

  LoopLevel write_through_shared_memory(Func output);
};

Func StagedBlocks::product(const Halide::ImageParam& input, const Halide::ImageParam& bytes,
                           const Terms& terms) {
  const int depth = tuning_.tile_depth, per_byte = 8 / bits_;
  const Expr steps = (input.width() - 1) / depth + 1, first = step_ * depth;
  inputs_(x_, y_, part_, step_) = padded(input, first + part_ * kPanel + x_, y_);
  bytes_(x_, y_, step_) = padded(bytes, first / per_byte + x_, y_);
  // A quad's threads load a row's terms between them.
  terms_(x_, y_, part_, step_) = word_of(terms(first / kRun + part_ * kQuad + x_, y_));
  weights_(x_, y_, step_) = unpacked(bytes_(x_ / per_byte, y_, step_),
                                     terms_(x_ / kRun % kQuad, y_, x_ / (kRun * kQuad), step_));
  k_ = Halide::RDom(0, depth, 0, steps, "k");
  sums_(x_, y_) += element_.widened(weights_(k_.x, y_, k_.y), target_) *
                   element_.widened(inputs_(k_.x % kPanel, x_, k_.x / kPanel, k_.y), target_);
  total_(x_, y_) = sums_(x_, y_);
  return total_;
}

LoopLevel StagedBlocks::write_through_shared_memory(Func output) {
  const std::vector<Var> at = output.args();
  const Var columns("columns"), rows("rows"), line("line");
  const MatrixTile tile = this->tile();
  output.tile(at[0], at[1], columns, rows, tile.rows, tile.columns, kGuard)
      .split(rows, rows, line, tile.threads() / tile.rows, kRoundUp)
      .fuse(columns, line, thread_)
      .reorder(rows, thread_, at[1], at[0])
      .gpu_threads(thread_)
      .gpu_blocks(at[1], at[0])
      .never_partition_all();
  // Padded, so that a column's elements fall in different banks.
  total_.compute_at(output, at[1])
      .store_in(MemoryType::GPUShared)
      .bound_extent(x_, tile.columns)
      .bound_extent(y_, tile.rows)
      .bound_storage(x_, tile.columns + 2);
  hold_as_fragments(total_, x_, y_, thread_, tile);
  return {output, at[1]};
}

void StagedBlocks::apply(const Halide::Pipeline& pipeline, const Func& output,
                         const Tables& tables) {
  const int depth = tuning_.tile_depth;
  const MatrixTile tile = this->tile();
  const LoopLevel block = write_through_shared_memory(output);
  sums_.compute_at(block)
      .store_in(MemoryType::Register)
      .bound_extent(x_, tile.columns)
      .bound_extent(y_, tile.rows);
  leave_to_matrix_instructions(sums_, x_, y_, thread_, tile);
  leave_to_matrix_instructions(sums_.update(), x_, y_, thread_, tile, {k_.x, k_.y});

  const auto in_step = [&](Func func, int width, int height, int parts) {
    func.compute_at(sums_, k_.y)
        .store_in(MemoryType::Register)
        .bound(x_, 0, width)
        .bound_extent(y_, height);
    if (parts > 0) func.bound(part_, 0, parts);
    single_point(func, parts > 0 ? 3 : 2);
    return func;
  };
  copy_in_vectors(in_step(inputs_, kPanel, tile.columns, depth / kPanel), thread_, tile.threads(),
                  true);
  copy_in_vectors(in_step(bytes_, depth * bits_ / 8, tile.rows, 0), thread_, tile.threads(), false,
                  depth * bits_ / 8);
  in_step(terms_, kQuad, tile.rows, depth / (kRun * kQuad)).reorder(part_, x_, y_).unroll(part_);
  hold_for_quads(terms_, x_, y_, thread_, tile);
  hold_as_fragments(in_step(weights_, depth, tile.rows, 0), x_, y_, thread_,
                    fragments_of_a(tile, depth));

  const std::string step = k_.y.name();
  prefetch_steps_ahead(
      pipeline, step,
      {{tables.scales, ir::const_true()}, {tables.zero_points, tables.has_zero_points != 0}},
      tuning_.slots);
  take_branches(pipeline);
  round_in_pairs(pipeline);
  use_matrix_instructions(
      pipeline,
      {tile, element_, sums_.name(), {weights_.name(), true, true}, {inputs_.name()}, depth}, step,
      target_);
  keep_in_fragments(pipeline, {terms_.name()}, step);
  stage_asynchronously(
      pipeline, {{inputs_.name(), bytes_.name()}, step, tuning_.slots, true, tile.by_warp_groups});
  keep_blocks_resident(pipeline, step, tuning_.resident_blocks, target_);
}

}  // namespace

std::unique_ptr<BlockTiles> staged_blocks(const GemmTuning& tuning, const Element& element,
                                          int bits, const Halide::Target& target) {
  return std::make_unique<StagedBlocks>(tuning, element, bits, target);
}

}  // namespace autokernel::schedules
