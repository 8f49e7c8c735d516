// Products with few rows read B once, in its own order. Several threads share each sum, and meet in
// shared memory.
#include "schedules/ops/gemm.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/long_sums.h"
#include "schedules/passes/registers.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::Pipeline;
using Halide::RVar;
using Halide::TailStrategy;
using Halide::Var;

// Rows of B that are read side by side, to keep enough loads in flight.
constexpr int kLoadsInFlight = 8;

class GpuMatrixVector final : public GemmSchedule {
 public:
  GpuMatrixVector(const GemmBuffers& buffers, const GemmTuning& tuning,
                  const Halide::Target& target)
      : GemmSchedule(buffers, target),
        dots_(tuning.kind == GemmKind::kDots),
        rows_(std::max(tuning.tile_rows, 1)),
        group_size_(tuning.group_size > 0 ? tuning.group_size : portable_group_size(target)),
        block_columns_(tuning.tile_columns > 0 ? tuning.tile_columns
                       : dots_                 ? group_size_ / 32
                                               : 16),
        sharers_(group_size_ / block_columns_) {
    pad_depth(sharers_ * kLoadsInFlight);
    a_ = operand(buffers.a, 0, {true}, {true});
    b_ = operand(buffers.b, 1, {true}, {true});
  }

  void arrange(const Pipeline& pipeline, GemmStages stages) override {
    const std::vector<Var> at = stages.output.args();
    const Var row("row");
    stages.output.split(at[0], piece_, column_, block_columns_, TailStrategy::GuardWithIf)
        .split(at[1], at[1], row, rows_, TailStrategy::GuardWithIf)
        .reorder(row, column_, piece_, at[1])
        .fuse(at[2], at[3], at[2])
        .gpu_blocks(piece_, at[1], at[2])
        .gpu_threads(column_)
        .never_partition_all();
    const RVar step("k_step");
    const RVar load("k_load");
    const RVar k_sharer("k_sharer");
    const Var sharer("sharer");
    Func partial = stages.product.update()
                       .split(k_.x, step, k_sharer, sharers_, TailStrategy::GuardWithIf)
                       .rfactor(k_sharer, sharer);
    const Var x = partial.args()[0];
    const Var y = partial.args()[1];
    partial.compute_at(stages.output, piece_)
        .bound_extent(x, block_columns_)
        .bound_extent(y, rows_);
    // Neighbouring threads read neighbouring elements of B.
    const Var& inner = dots_ ? sharer : x;
    const Var& outer = dots_ ? x : sharer;
    partial.reorder(y, inner, outer).gpu_threads(inner, outer).unroll(y);
    partial.update()
        .split(step, step, load, kLoadsInFlight, TailStrategy::GuardWithIf)
        .reorder(y, load, step, inner, outer)
        .gpu_threads(inner, outer)
        .unroll(y)
        .unroll(load)
        .never_partition_all();
    stages.product.compute_at(stages.output, row);
    single_point(stages.product, 0);
    accumulate_in_registers(pipeline, partial.name(), step.name());
    carry_long_sums(pipeline, {partial.name(), step.name(), step.name()});
    // Left alone, ptxas gives up the loads in flight to fit more blocks.
    keep_blocks_resident(pipeline, step.name(), 2, target_);
  }

 private:
  bool dots_;
  int rows_;  // Rows of C that share each load of B.
  int group_size_;
  int block_columns_;
  int sharers_;
  Var column_{"column"};
  Var piece_{"piece"};
};

}  // namespace

std::unique_ptr<GemmSchedule> gpu_matrix_vector(const GemmBuffers& buffers,
                                                const GemmTuning& tuning,
                                                const Halide::Target& target) {
  return std::make_unique<GpuMatrixVector>(buffers, tuning, target);
}

}  // namespace autokernel::schedules
