#include "schedules/ops/attention.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/long_sums.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::MemoryType;
using Halide::Stage;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

// A thread scores one key for all the block's queries. After that, each query has some threads.
class GpuAttention final : public AttentionSchedule {
 public:
  GpuAttention(const AttentionOperands& operands, int rows, int threads)
      : AttentionSchedule(operands, threads / rows, threads / rows), rows_(rows) {
    const Expr source = min(source_of(x_), keys() - 1);
    key(x_, y_, b_, i_, j_) = operands.key({source, y_, i_, j_});
    // Past its length, a cache may hold anything.
    value(x_, y_, b_, i_, j_) =
        operands.value({min(x_, operands.value.floats.width() - 1),
                        clamp(min(source_of(y_), operands.length - 1), 0, keys() - 1), i_, j_});
    addend(x_, y_, z_, b_, i_, j_) =
        choose(source_of(x_) < keys(), operands.addend(source), float_of(kMinusInfinityBits));
  }

  void apply(const Halide::Pipeline& pipeline, AttentionStages stages, Func output) override {
    output.split(y_, block_, y_, rows_, kGuard).fuse(i_, j_, i_).gpu_blocks(block_, z_, i_);
    share_rows_out(output, kGuard);
    in_shared_memory(stages.merged, {output, block_}, 1);
    share_rows_out(stages.merged, kRoundUp);
    share_rows_out(stages.merged.update().reorder(x_, y_, stages.merged.rvars()[0]), kRoundUp);
    single_point(stages.mixed.compute_at(stages.merged, round_).store_in(MemoryType::Register), 0);

    const Halide::LoopLevel keys(stages.merged, stages.merged.rvars()[0]);
    for (const Func& func : {stages.logits, stages.weights})
      in_shared_memory(func, keys, 1).bound(x_, 0, span_);
    stages.logits.split(x_, round_, thread_, lanes_ * rows_, kGuard)
        .reorder(y_, round_, thread_)
        .unroll(y_)
        .gpu_threads(thread_);
    single_point(stages.scores, 2);
    stages.scores.compute_at(stages.logits, round_)
        .store_in(MemoryType::Register)
        .bound_extent(x_, 1)
        .unroll(y_);
    stages.scores.update().reorder(y_, stages.scores.rvars()[0]).unroll(y_).never_partition_all();
    share_rows_out(stages.weights, kRoundUp);
    for (Func shares : shares_) {
      in_shared_memory(shares, keys, 1);
      for (Stage stage : {Stage(shares), shares.update()})
        stage.fuse(x_, y_, thread_).gpu_threads(thread_);
    }
    for (const Func& total : {stages.peak, stages.total})
      in_shared_memory(total, keys, 0).gpu_threads(y_).update().gpu_threads(y_);
    carry_long_sums(pipeline, long_sums_of(stages.scores, 0, 1024));
    take_branches(pipeline);
  }

 private:
  Func in_shared_memory(Func func, const Halide::LoopLevel& level, int row_axis) const {
    single_point(func, row_axis + 1);
    return func.compute_at(level)
        .store_in(MemoryType::GPUShared)
        .bound_extent(y_, rows_)
        .never_partition_all();
  }

  Stage share_rows_out(Stage stage, Halide::TailStrategy tail) const {
    const Var lane("lane");
    return stage.split(x_, round_, lane, lanes_, tail)
        .reorder(round_, lane, y_)
        .fuse(lane, y_, thread_)
        .gpu_threads(thread_)
        .never_partition_all();
  }

  int rows_;
  Var block_{"query_block"}, round_{"round"}, thread_{"thread"};
};

}  // namespace

std::unique_ptr<AttentionSchedule> attention_on_gpu(const AttentionOperands& operands,
                                                    int block_rows, const Halide::Target& target) {
  return std::make_unique<GpuAttention>(operands, block_rows,
                                        block_rows > 1 ? portable_group_size(target) : 64);
}

}  // namespace autokernel::schedules
