// Tensor cores. A block owns a tile of C, and a ring of steps in shared memory. Its sums leave
// their registers through shared memory too, so that C is written in wide rows by a short loop.
// Where the copy engine fills the ring, a block takes one tile after another, and the next one's
// steps arrive while this one is written.
#include "schedules/ops/gemm_writer.h"
#include "schedules/passes/async_staging.h"
#include "schedules/passes/block_order.h"

#include "schedules/passes/branches.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/matrix_instructions.h"
#include "schedules/passes/persistent_blocks.h"
#include "schedules/passes/ptx_math.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::MemoryType;
using Halide::TailStrategy;
using Halide::Var;

constexpr int kPanel = 64;

// Of a Hopper multiprocessor, and what the driver and the barriers take for each block.
constexpr int kSharedBytes = 228 << 10, kReservedBytes = 1024 + 512;

MatrixTile tile_for(const GemmTuning& tuning) {
  if (tuning.kind == GemmKind::kWgmma)
    return {true, tuning.tile_rows, tuning.tile_columns, 16, tuning.tile_columns};
  return {false, tuning.tile_rows, tuning.tile_columns, tuning.thread_rows, tuning.thread_columns};
}

class MatrixTiles final : public GemmSchedule {
 public:
  MatrixTiles(const GemmBuffers& buffers, const GemmTuning& tuning, const Halide::Target& target)
      : GemmSchedule(buffers, target),
        tuning_(tuning),
        // Halide's own runtime cannot describe a buffer to the copy engine.
        bulk_(tuning.bulk && target.has_feature(Halide::Target::NoRuntime)),
        tile_(tile_for(tuning)),
        lanes_(wide_lanes(target, buffers.types.a.type.bytes())),
        depth_(8 * lanes_) {
    take_in_steps(depth_, tuning.sliced);
    a_ = staged(buffers.a, 0, tuning.wide.at(0), left_);
    b_ = staged(buffers.b, 1, tuning.wide.at(1), right_);
  }

  void arrange(const Halide::Pipeline& pipeline, GemmStages stages) override {
    Halide::Pipeline(pipeline).add_requirement(buffers_.depth > 0, "there is nothing to multiply");
    if (!buffers_.read) {
      Halide::Pipeline(pipeline).add_requirement(
          buffers_.depth == buffers_.a.width() && buffers_.depth == buffers_.b.height(),
          "the depth is not the operands'");
    }
    const int output_lanes = tuning_.wide == "xx" || tuning_.wide.size() > 2 ? 1
                             : buffers_.types.sum.is_float()                 ? lanes_
                                                                             : 4;
    if (output_lanes > 1) require_whole_vectors(stages, output_lanes);
    Func product = tuning_.sliced ? sum_slices_apart(pipeline, stages, std::min(output_lanes, 4))
                                  : stages.product;
    Func sums = writer_ ? product : product.in();
    const Var columns("columns"), rows("rows");
    if (tuning_.sliced) {
      write_slices(sums);
    } else if (writer_) {
      tile_blocks(stages.output, columns, rows, 1, TailStrategy::GuardWithIf);
      writer_->schedule(stages.output, columns, rows, block_, thread_);
    } else {
      write_through_shared_memory(sums, stages.output, output_lanes);
    }
    block_product(product, tuning_.sliced ? sums : stages.output);
    stage_tile(left_, product, tile_.rows);
    stage_tile(right_, product, tile_.columns);

    const std::string step = k_[1].name();
    if (writer_) writer_->prepare(pipeline, step);
    use_matrix_instructions(
        pipeline, {tile_, buffers_.types.a, product.name(), left_.operand, right_.operand}, step,
        target_);
    AsyncStaging staging{
        {left_.func.name(), right_.func.name()}, step, tuning_.slots, true, tile_.by_warp_groups};
    if (bulk_) {
      staging.box_rows = {left_.operand.dense_along_k ? tile_.rows : depth_,
                          right_.operand.dense_along_k ? tile_.columns : depth_};
      // They only reach sums that are past the ends of C.
      for (const Staged* each : {&left_, &right_}) {
        const bool has_windows = each == &left_ && !buffers_.sources.empty();
        if (each->operand.dense_along_k && !has_windows)
          staging.unpadded.push_back(each->func.name());
      }
      staging.sources = buffers_.sources;
    }
    staging.resident_blocks = tuning_.resident_blocks;
    staging.are_cached = tuning_.cached;
    // Smaller or slower tiles do not wait for memory.
    if (bulk_ || (tile_.by_warp_groups && tile_.rows >= 128))
      order_blocks_in_bands(pipeline, step, 16);
    if (writer_) {
      keep_blocks_running(pipeline, step, {buffers_.units * tuning_.resident_blocks});
      staging.output = writer_->output();
      // As many as fit beside the tile of C.
      const int room = kSharedBytes / tuning_.resident_blocks - kReservedBytes -
                       tile_.rows * tile_.columns * buffers_.types.c.type.bytes();
      staging.slots = std::clamp(room / ((tile_.rows + tile_.columns) * 128), 2, staging.slots);
    }
    stage_asynchronously(pipeline, staging);
    if (!bulk_) keep_blocks_resident(pipeline, step, tuning_.resident_blocks, target_);
    if (output_lanes > 1 && !writer_)
      version_stores_for_cases(pipeline, stages.output.name(),
                               lanes_ == 8 ? stages.frequent : stages.usual);
    take_branches(pipeline);
    round_in_pairs(pipeline);
  }

  Expr finished_in_steps(const Finishing& how) override {
    if (!bulk_ || tuning_.sliced || tuning_.wide == "xx") return {};
    return writer_.emplace(how, tile_, buffers_.types.c).element();
  }

  Expr narrowed(const Expr& value) const override {
    return narrowed_in_pairs(buffers_.types.c, value);
  }

 private:
  struct Staged {
    Func func;
    MatrixOperand operand;
  };

  // The operand as the product reads it. `layout` is one letter of GemmTuning::wide.
  Func staged(const Halide::ImageParam& buffer, int k_axis, char layout, Staged& result) const {
    const bool repacked = layout == 'x';
    const bool along_k = repacked || (layout == 'n') == (k_axis == 0);
    const std::vector<Var> at = coordinates(4);
    const auto oriented = [&](const Func& func) {
      return func(at[k_axis], at[1 - k_axis], at[2], at[3]);
    };
    const Expr extent = buffer.dim(1 - k_axis).extent();
    Func source(buffer.name() + "_by_k");  // (k, row or column, batch, batch)
    Expr depth = buffers_.depth;
    if (repacked) {
      source(at) = oriented(stored_operand(buffer, k_axis, {true}, {}));
      depth = padded_depth_;
    } else if (buffers_.read) {
      source(at) = oriented(stored_operand(buffer, k_axis, {!bulk_, lanes_}, {}));
    } else {
      whole_vectors(buffer, along_k ? k_axis : 1 - k_axis, lanes_);
      source(at) = oriented(buffer);
    }
    const auto padded = [&](const Expr& k, const Expr& across) -> Expr {
      if (buffers_.read) return source(k, across, at[2], at[3]);
      if (bulk_ && (repacked || k_axis == 0))
        return element_or_zero(source, {k, across, at[2], at[3]}, depth, extent);
      if (bulk_) return element_or_zero(buffer, {across, k, at[2], at[3]}, extent, depth);
      // A copy reads nothing where it writes zeros. Large mma.sync tiles are short of instructions,
      // so they repeat the last row instead, which is worked out before the loop. Elsewhere too
      // many blocks would fetch that one row.
      const int across_lanes = along_k ? 1 : lanes_;
      const bool repeats = !tile_.by_warp_groups && tile_.rows >= 128;
      Expr inside = (along_k ? k / lanes_ * lanes_ : k) < depth;
      if (!repeats) inside = inside && across / across_lanes * across_lanes < extent;
      const Expr value = source(unsafe_promise_clamped(k, 0, depth - 1),
                                repeats ? clamp_vector(across, extent, across_lanes)
                                        : unsafe_promise_clamped(across, 0, extent - 1),
                                at[2], at[3]);
      return select(inside, value, cast(value.type(), 0));
    };
    Func copy(buffer.name() + "_tile");
    Expr value;
    if (along_k) {
      copy(at) = padded(at[0], at[1]);
      value = oriented(copy);
    } else {
      const Var panel("panel");
      copy(at[0], at[1], panel, at[2], at[3]) = padded(at[1], panel * kPanel + at[0]);
      const Var& across = at[1 - k_axis];
      value = copy(across % kPanel, at[k_axis], across / kPanel, at[2], at[3]);
    }
    if (repacked) repack(source, buffer.dim(k_axis).stride() == 1);
    result = {copy, {copy.name(), along_k}};
    Func widened(buffer.name() + "_widened");
    widened(at) = buffers_.types.a.widened(value, target_);
    return widened;
  }

  // A kernel of its own brings any layout into aligned rows along K.
  void repack(Func source, const Expr& is_along_k) const {
    const std::vector<Var> at = source.args();
    const Var lane("lane"), batch("batch"), along("along"), across("across");
    source.compute_root()
        .bound(at[0], 0, padded_depth_)
        .split(at[0], at[0], lane, lanes_, TailStrategy::RoundUp)
        .vectorize(lane)
        .fuse(at[2], at[3], batch)
        .gpu_blocks(batch)
        .split(at[0], at[0], along, 8, TailStrategy::RoundUp)
        .split(at[1], at[1], across, 32, TailStrategy::GuardWithIf)
        .reorder(lane, along, across, at[1], at[0])
        .gpu_blocks(at[1], at[0])
        .never_partition_all();
    // Neighbouring threads read neighbouring elements.
    source.specialize(is_along_k).gpu_threads(along, across);
    source.reorder(across, along).gpu_threads(across, along);
  }

  void tile_blocks(Func owner, const Var& columns, const Var& rows, int lanes,
                   TailStrategy tail) const {
    const std::vector<Var> at = owner.args();
    owner.split(at[0], block_, columns, tile_.columns / lanes, tail)
        .split(at[1], at[1], rows, tile_.rows, tail)
        .reorder(columns, rows, block_, at[1]);
    one_block_each(owner, block_);
  }

  void write_slices(Func sums) const {
    const Var columns("columns"), rows("rows");
    sums.compute_root().align_storage(sums.args()[0], tile_.columns);
    tile_blocks(sums, columns, rows, 1, TailStrategy::RoundUp);
    hold_as_fragments(sums, columns, rows, thread_, tile_);
  }

  void write_through_shared_memory(Func sums, Func output, int lanes) const {
    const Var lane("lane"), columns("columns"), rows("rows"), round("round");
    output.split(output.args()[0], output.args()[0], lane, lanes, TailStrategy::RoundUp)
        .vectorize(lane);
    tile_blocks(output, columns, rows, lanes, TailStrategy::GuardWithIf);
    output.fuse(columns, rows, round)
        .split(round, round, thread_, tile_.threads())
        .reorder(round, thread_)
        .gpu_threads(thread_)
        .never_partition_all();

    const std::vector<Var> at = sums.args();
    single_point(sums, 2);
    // Padded, so that the rows of a fragment fall in different banks.
    sums.compute_at(output, block_)
        .store_in(MemoryType::GPUShared)
        .bound_extent(at[0], tile_.columns)
        .bound_extent(at[1], tile_.rows)
        .bound_storage(at[0], tile_.columns + 8);
    hold_as_fragments(sums, at[0], at[1], thread_, tile_);
  }

  // Any order will do here, as the instructions replace these loops.
  void block_product(Func product, const Func& owner) const {
    const std::vector<Var> at = product.args();
    single_point(product, 2);
    product.compute_at(owner, block_)
        .store_in(MemoryType::Register)
        .bound_extent(at[0], tile_.columns)
        .bound_extent(at[1], tile_.rows);
    leave_to_matrix_instructions(product, at[0], at[1], thread_, tile_);
    leave_to_matrix_instructions(product.update(), at[0], at[1], thread_, tile_, {k_[0], k_[1]});
  }

  void stage_tile(Staged staged, const Func& product, int extent) const {
    const std::vector<Var> at = staged.func.args();
    staged.func.compute_at(product, k_[1]).store_in(MemoryType::Register);
    std::vector<Var> loops{at[0], at[1]};
    if (staged.operand.dense_along_k) {
      staged.func.bound_extent(at[0], depth_).bound_extent(at[1], extent);
    } else {
      staged.func.bound(at[0], 0, kPanel)
          .bound_extent(at[1], depth_)
          .bound_extent(at[2], extent / kPanel);
      loops.push_back(at[2]);
    }
    single_point(staged.func, static_cast<int>(loops.size()));
    bulk_ ? copy_in_boxes(staged.func, thread_, loops.size() == 3)
          : copy_in_vectors(staged.func, thread_, tile_.threads(), loops.size() == 3);
  }

  GemmTuning tuning_;
  bool bulk_;
  MatrixTile tile_;
  int lanes_;
  int depth_;
  Staged left_;
  Staged right_;
  std::optional<TileWriter> writer_;
  Var block_{"block"};
  Var thread_{"thread"};
};

}  // namespace

std::unique_ptr<GemmSchedule> matrix_tiles(const GemmBuffers& buffers, const GemmTuning& tuning,
                                           const Halide::Target& target) {
  return std::make_unique<MatrixTiles>(buffers, tuning, target);
}

}  // namespace autokernel::schedules
