// A block owns a tile of C. Its threads stage a step of both operands in shared memory, and each
// keeps a patch of sums in registers.
#include "schedules/ops/gemm.h"
#include "schedules/passes/double_buffer.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/long_sums.h"
#include "schedules/passes/registers.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::MemoryType;
using Halide::RVar;
using Halide::Stage;
using Halide::TailStrategy;
using Halide::Var;

// Four floats are the widest access to shared memory.
constexpr int kLanes = 4;

// The defaults fit 64 work-items and 16 KB of local memory.
GemmTuning with_defaults(GemmTuning tuning) {
  if (tuning.tile_rows == 0) tuning.tile_rows = 32;
  if (tuning.tile_columns == 0) tuning.tile_columns = 32;
  if (tuning.tile_depth == 0) tuning.tile_depth = 16;
  if (tuning.thread_rows == 0) tuning.thread_rows = 4;
  if (tuning.thread_columns == 0) tuning.thread_columns = 4;
  return tuning;
}

class GpuTiles final : public GemmSchedule {
 public:
  GpuTiles(const GemmBuffers& buffers, const GemmTuning& tuning, const Halide::Target& target)
      : GemmSchedule(buffers, target),
        tuning_(with_defaults(tuning)),
        wide_(!tuning.wide.empty()),
        a_dense_axis_(wide_ && tuning.wide.at(0) == 't' ? 1 : 0),
        b_dense_axis_((wide_ ? tuning.wide.at(1) == 't' : tuning.b_along_k) ? 1 : 0),
        threads_across_(tuning_.tile_columns / tuning_.thread_columns),
        threads_down_(tuning_.tile_rows / tuning_.thread_rows) {
    take_in_steps(tuning_.tile_depth, tuning.sliced);
    k_step_ = k_[0];
    k_block_ = k_[1];
    const auto padding = [&](bool dense) { return Padding{true, wide_ && dense ? kLanes : 1}; };
    const auto along_k = [&](bool dense) {
      return Padding{!tuning.whole_steps, padding(dense).lanes};
    };
    a_shared_ = operand(buffers.a, 0, along_k(a_dense_axis_ == 0), padding(a_dense_axis_ == 1));
    b_ = operand(buffers.b, 1, along_k(b_dense_axis_ == 1), padding(b_dense_axis_ == 0));
    const std::vector<Var> at = coordinates(4);
    a_ = Func("a_fragment");
    a_(at) = a_shared_(at);
  }

  void arrange(const Halide::Pipeline& pipeline, GemmStages stages) override {
    if (wide_) require_whole_vectors(stages, kLanes);
    const std::string output = stages.output.name();
    if (tuning_.sliced) {
      Halide::Pipeline(pipeline).add_requirement(buffers_.depth > 0,
                                                 "there is nothing to share out");
      stages.product = sum_slices_apart(pipeline, stages, wide_ ? kLanes : 1);
      stages.output = stages.product.in().compute_root();
      stages.output.align_storage(stages.output.args()[0], kLanes);
    }
    tile_output(stages.output);
    register_tile(stages);
    stage_in_shared_memory(a_shared_, stages.product, a_dense_axis_, 1, tuning_.tile_rows);
    stage_in_shared_memory(b_, stages.product, b_dense_axis_, 0, tuning_.tile_columns);
    // Four rows of A come from shared memory in one load.
    a_.compute_at(stages.product, square_down_)
        .store_in(MemoryType::Register)
        .bound_extent(a_.args()[1], kLanes)
        .bound_extent(a_.args()[0], 1)
        .vectorize(a_.args()[1]);
    single_point(a_, 2);
    keep_each_threads_share(pipeline, stages.product.name());
    double_buffer(pipeline, k_block_.name());
    keep_blocks_resident(pipeline, k_block_.name(), tuning_.resident_blocks, target_);
    if (tuning_.deep)
      carry_long_sums(pipeline, {stages.product.name(), k_block_.name(), k_block_.name(),
                                 1024 / tuning_.tile_depth});
    if (wide_) version_stores_for_cases(pipeline, output, stages.usual);
  }

 private:
  // A thread's patch is made of 4 by 4 squares that lie far apart, so that neighbouring threads
  // read neighbouring vectors. `vectors` counts groups of four columns, and `rows` single rows.
  void spread_over_threads(Stage stage, const Var& vectors, const Var& rows) const {
    const Var across("across");
    const Var down("down");
    const Var warp("warp");
    // Warps of 8 by 4 threads read the least shared memory for their sums.
    stage.split(vectors, square_across_, across, threads_across_, TailStrategy::GuardWithIf)
        .split(across, warp, across, std::min(8, threads_across_), TailStrategy::GuardWithIf)
        .split(rows, square_down_, row_, kLanes, TailStrategy::GuardWithIf)
        .split(square_down_, square_down_, down, threads_down_, TailStrategy::GuardWithIf)
        .reorder(lane_, square_across_, row_, square_down_, across, down, warp)
        .unroll(square_across_)
        .unroll(row_)
        .unroll(square_down_);
    fuse_all(stage, {across, down, warp}, thread_);
    stage.gpu_threads(thread_).never_partition_all();
  }

  void tile_output(Func output) const {
    const std::vector<Var> at = output.args();
    const Var vectors("vectors");
    const Var rows("rows");
    if (wide_) {
      output.split(at[0], at[0], lane_, kLanes, TailStrategy::RoundUp)
          .split(at[0], block_, vectors, tuning_.tile_columns / kLanes, TailStrategy::GuardWithIf);
    } else {
      output.split(at[0], block_, vectors, tuning_.tile_columns, TailStrategy::GuardWithIf)
          .split(vectors, vectors, lane_, kLanes);
    }
    output.split(at[1], at[1], rows, tuning_.tile_rows, TailStrategy::GuardWithIf)
        .reorder(lane_, vectors, rows, block_, at[1]);
    one_block_each(output, block_);
    spread_over_threads(output, vectors, rows);
    if (wide_) {
      output.vectorize(lane_);
    } else {
      output.unroll(lane_);
    }
  }

  void register_tile(GemmStages& stages) const {
    const std::vector<Var> at = stages.product.args();
    stages.product.compute_at(stages.output, block_)
        .store_in(MemoryType::Register)
        .bound_extent(at[0], tuning_.tile_columns)
        .bound_extent(at[1], tuning_.tile_rows);
    single_point(stages.product, 2);
    for (Stage stage : {Stage(stages.product), stages.product.update()}) {
      stage.split(at[0], at[0], lane_, kLanes, TailStrategy::RoundUp).vectorize(lane_);
      spread_over_threads(stage, at[0], at[1]);
    }
    stages.product.update()
        .reorder(lane_, square_across_, row_, square_down_, k_step_, thread_, k_block_)
        .never_partition_all();
    // OpenCL compilers take seconds over an unrolled step, and unroll it themselves where it pays.
    if (target_.has_feature(Halide::Target::CUDA)) stages.product.update().unroll(k_step_);
  }

  // Threads read along the operand's `dense_axis`, and store along its `tile_axis`.
  void stage_in_shared_memory(Func staged, const Func& product, int dense_axis, int tile_axis,
                              int tile_extent) const {
    const std::vector<Var> at = staged.args();
    const Var point("point");
    const Var round("round");
    staged.compute_at(product, k_block_)
        .store_in(MemoryType::GPUShared)
        .bound_extent(at[tile_axis], tile_extent)
        .bound_extent(at[1 - tile_axis], tuning_.tile_depth)
        .reorder_storage(at[tile_axis], at[1 - tile_axis])
        .reorder(at[dense_axis], at[1 - dense_axis]);
    // Padded by a vector, so that a transposing store spreads over the banks.
    if (dense_axis != tile_axis) staged.bound_storage(at[tile_axis], tile_extent + kLanes);
    if (wide_) staged.vectorize(at[dense_axis], kLanes, TailStrategy::RoundUp);
    staged.fuse(at[dense_axis], at[1 - dense_axis], point)
        .split(point, round, thread_, threads_across_ * threads_down_, TailStrategy::GuardWithIf)
        .reorder(round, thread_)
        .unroll(round)
        .gpu_threads(thread_)
        .never_partition_all();
  }

  GemmTuning tuning_;
  bool wide_;
  int a_dense_axis_;
  int b_dense_axis_;
  int threads_across_;
  int threads_down_;
  Func a_shared_;
  Var lane_{"lane"};
  Var row_{"row"};
  Var square_across_{"square_across"};
  Var square_down_{"square_down"};
  Var thread_{"thread"};
  Var block_{"block"};
  RVar k_block_;
  RVar k_step_;
};

}  // namespace

std::unique_ptr<GemmSchedule> gpu_tiles(const GemmBuffers& buffers, const GemmTuning& tuning,
                                        const Halide::Target& target) {
  return std::make_unique<GpuTiles>(buffers, tuning, target);
}

}  // namespace autokernel::schedules
