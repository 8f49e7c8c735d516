#include "schedules/ops/attention.h"
#include "schedules/passes/branches.h"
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
    const std::vector<Var> at = coordinates(4);
    key(at) = repeating_the_last_column(operands.key, false)(at);
    value(at) = repeating_the_last_column(operands.value, false)(at);
    const Expr last = operands.key.width() - 1;
    addend(at) = select(at[0] <= last, operands.mask(min(at[0], last), at[1], at[2], at[3]),
                        operands.no_key);
  }

  void apply(const Halide::Pipeline& pipeline, AttentionStages stages, Func output) override {
    const std::vector<Var> at = output.args();
    const Var row("row");
    output.split(at[1], block_, row, rows_, kGuard).gpu_blocks(block_, at[2], at[3]);
    share_rows_out(output, at[0], row, kGuard);
    single_point(stages.mixed.compute_at(output, round_).store_in(MemoryType::Register), 0);

    for (const Func& func : {stages.logits, stages.weights})
      in_shared_memory(func, output, 1).bound(at[0], 0, padded_keys_);
    stages.logits.split(at[0], round_, thread_, lanes_ * rows_, kGuard)
        .reorder(at[1], round_, thread_)
        .unroll(at[1])
        .gpu_threads(thread_);
    single_point(stages.scores, 2);
    stages.scores.compute_at(stages.logits, round_)
        .store_in(MemoryType::Register)
        .bound_extent(at[0], 1)
        .unroll(at[1]);
    stages.scores.update()
        .reorder(at[1], stages.scores.rvars()[0])
        .unroll(at[1])
        .never_partition_all();
    share_rows_out(stages.weights, at[0], at[1], kRoundUp);
    for (Func shares : shares_) {
      const std::vector<Var> own = shares.args();
      in_shared_memory(shares, output, 1);
      for (Stage stage : {Stage(shares), shares.update()})
        stage.fuse(own[0], own[1], thread_).gpu_threads(thread_);
    }
    for (const Func& total : {stages.peak, stages.total})
      in_shared_memory(total, output, 0)
          .gpu_threads(total.args()[0])
          .update()
          .gpu_threads(total.args()[0]);
    carry_sums(pipeline, stages);
    take_branches(pipeline);
  }

 private:
  Func in_shared_memory(Func func, const Func& output, int row_axis) const {
    single_point(func, row_axis + 1);
    return func.compute_at(output, block_)
        .store_in(MemoryType::GPUShared)
        .bound_extent(func.args()[row_axis], rows_)
        .never_partition_all();
  }

  void share_rows_out(Func func, const Var& column, const Var& row,
                      Halide::TailStrategy tail) const {
    const Var lane("lane");
    func.split(column, round_, lane, lanes_, tail)
        .reorder(round_, lane, row)
        .fuse(lane, row, thread_)
        .gpu_threads(thread_)
        .never_partition_all();
  }

  int rows_;
  Var block_{"block"}, round_{"round"}, thread_{"thread"};
};

}  // namespace

std::unique_ptr<AttentionSchedule> attention_on_gpu(const AttentionOperands& operands,
                                                    int block_rows, const Halide::Target& target) {
  return std::make_unique<GpuAttention>(operands, block_rows,
                                        block_rows > 1 ? portable_group_size(target) : 64);
}

}  // namespace autokernel::schedules
