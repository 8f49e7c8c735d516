#include "schedules/ops/block_tiles.h"

#include "schedules/ieee.h"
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

constexpr int kRun = 32, kPanel = 64;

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

}  // namespace

BlockTiles::BlockTiles(const GemmTuning& tuning, const Element& element, int bits,
                       const Halide::Target& target)
    : tuning_(tuning), element_(element), bits_(bits), target_(target) {}

MatrixTile BlockTiles::tile_of(int columns) const {
  return {tuning_.kind == GemmKind::kWgmma, tuning_.tile_columns, columns, tuning_.thread_columns,
          columns};
}

// `terms` has the scale's bits, and above them the zero point.
Expr BlockTiles::unpacked(const Expr& byte, const Expr& terms) const {
  if (bits_ == 4) return nibbles_in_pairs(element_, x_ % 2, byte, terms);
  // Under an exponent of 23, an integer's bits are its float's.
  const auto raised = [](const Expr& integer) {
    return float_of(Halide::cast<uint32_t>(integer) | 0x4b000000);
  };
  return narrowed_in_pairs(element_,
                           ieee::mul(ieee::sub(raised(byte), raised(terms >> 16)),
                                     element_.widened(Halide::cast<uint16_t>(terms), target_)));
}

Func BlockTiles::product(const Halide::ImageParam& input, const Halide::ImageParam& bytes,
                         const Terms& terms, const Expr& slices) {
  const int depth = tuning_.tile_depth, per_byte = 8 / bits_;
  const Expr count = tuning_.sliced ? max(slices, 1) : 1,
             steps = ((input.width() - 1) / depth) / count + 1;
  const Expr first = (slice_ * steps + step_) * depth;
  inputs_(x_, y_, part_, step_, slice_) = padded(input, first + part_ * kPanel + x_, y_);
  bytes_(x_, y_, step_, slice_) = padded(bytes, first / per_byte + x_, y_);
  // A quad's threads load a row's terms between them.
  const auto [scale, zero] = terms(first / kRun + part_ * kQuad + x_, y_);
  terms_(x_, y_, part_, step_, slice_) =
      Halide::cast<uint32_t>(scale) |
      Halide::cast<uint32_t>(bits_ == 4 ? nibble_bias(element_, zero) : zero) << 16;
  weights_(x_, y_, step_, slice_) =
      unpacked(bytes_(x_ / per_byte, y_, step_, slice_),
               terms_(x_ / kRun % kQuad, y_, x_ / (kRun * kQuad), step_, slice_));
  k_ = Halide::RDom(0, depth, 0, steps, "k");
  sums_(x_, y_, slice_) +=
      element_.widened(weights_(k_.x, y_, k_.y, slice_), target_) *
      element_.widened(inputs_(k_.x % kPanel, x_, k_.x / kPanel, k_.y, slice_), target_);
  if (tuning_.sliced) {
    total_(x_, y_) += sums_(x_, y_, Halide::RDom(0, count, "slices"));
  } else {
    total_(x_, y_) = sums_(x_, y_, 0);
  }
  return total_;
}

LoopLevel BlockTiles::write_through_shared_memory(Func output) {
  const std::vector<Var> at = output.args();
  const Var columns("columns"), rows("rows"), line("line");
  const MatrixTile tile = tile_of(tuning_.tile_rows);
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

LoopLevel BlockTiles::write_slices(Func output) {
  const std::vector<Var> at = output.args();
  const Var across("across"), columns("columns"), rows("rows");
  const MatrixTile tile = tile_of(tuning_.tile_rows);
  output.gpu_tile(at[0], across, 128, kGuard).gpu_blocks(at[1]).never_partition_all();
  // Rows past the last are not written, and neighbouring columns lie together.
  Func parts = sums_.in(total_).compute_root().reorder_storage(y_, x_).align_storage(y_, tile.rows);
  parts.split(x_, x_, columns, tile.columns, kRoundUp)
      .split(y_, y_, rows, tile.rows, kRoundUp)
      .reorder(columns, rows, x_, y_)
      .gpu_blocks(x_, y_, slice_);
  hold_as_fragments(parts, columns, rows, thread_, tile);
  return {parts, x_};
}

void BlockTiles::apply(const Halide::Pipeline& pipeline, const Func& output,
                       const OptionalInputs& tables) {
  const int depth = tuning_.tile_depth;
  const MatrixTile tile = tile_of(tuning_.tile_rows);
  const LoopLevel block =
      tuning_.sliced ? write_slices(output) : write_through_shared_memory(output);
  single_point(sums_, 2);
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
  hold_as_fragments(in_step(weights_, depth, tile.rows, 0), x_, y_, thread_, tile_of(depth));

  const std::string step = k_.y.name();
  prefetch_steps_ahead(pipeline, step, tables, tuning_.slots);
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

}  // namespace autokernel::schedules
