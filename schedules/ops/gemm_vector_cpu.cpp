// Products with few rows are bound by memory: they read B once, in its own order, and stage
// nothing.
#include "schedules/ops/gemm.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/long_sums.h"
#include "schedules/passes/prefetch.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Pipeline;
using Halide::RVar;
using Halide::TailStrategy;
using Halide::Var;

// Rows of B that are read side by side, to keep enough loads in flight.
constexpr int kLoadsInFlight = 8;

// A task's sums stay in the first-level cache.
constexpr int kMostSums = 4096;

// The terms from one carry to the next.
constexpr int kBlockDepth = 2048;

class CpuMatrixVector final : public GemmSchedule {
 public:
  CpuMatrixVector(const GemmBuffers& buffers, const GemmTuning& tuning,
                  const Halide::Target& target)
      : GemmSchedule(buffers, target),
        dots_(tuning.kind == GemmKind::kDots),
        rows_(std::max(tuning.tile_rows, 1)) {
    if (!dots_) pad_depth(kLoadsInFlight);
    a_ = operand(buffers.a, 0, {!dots_}, {rows_ > 1});
    b_ = operand(buffers.b, 1, {!dots_}, {dots_});
  }

  void arrange(const Pipeline& pipeline, GemmStages stages) override {
    const int lanes = target_.natural_vector_size<float>();
    const Expr columns =
        min(share_of(stages.output.output_buffer().width(), stages.column_tasks, lanes),
            kMostSums / rows_);
    const std::vector<Var> at = stages.output.args();
    const Var row("row");
    stages.output.split(at[0], piece_, column_, columns, TailStrategy::GuardWithIf)
        .split(at[1], at[1], row, rows_, TailStrategy::GuardWithIf)
        .reorder(column_, row, piece_, at[1])
        .never_partition_all();
    const Var x = stages.product.args()[0];
    stages.product.compute_at(stages.output, piece_).rename(x, column_).never_partition_all();
    const RVar step("k_step");
    LongSums sums{stages.product.name(), step.name(), step.name(), kBlockDepth / kLoadsInFlight};
    sums.when = buffers_.depth > kBlockDepth;
    sums.lanes = lanes;
    if (dots_) {
      const RVar block("k_block");
      const Var y = stages.product.args()[1], group("group"), member("member");
      // With several rows, a tile of partial sums fills the registers.
      const int height = std::min(rows_, 4);
      const int width = rows_ == 1                  ? kLoadsInFlight
                        : has_32_registers(target_) ? (lanes == 4 ? 5 : 6)
                        : lanes == 8                ? 3
                                                    : 2;
      stages.product.update()
          .split(k_.x, block, step, kBlockDepth, TailStrategy::GuardWithIf)
          .split(x, group, member, width, TailStrategy::RoundUp)
          .split(y, y, row, height, TailStrategy::RoundUp)
          .reorder(member, row, step, block, y, group)
          .unroll(member)
          .unroll(row)
          .never_partition_all();
      sums.outer = sums.inner = block.name();
      sums.period = 1;
      carry_long_sums(pipeline, sums);
      DenseVectors vectors{lanes};
      vectors.clamped_rows = true;
      vectorize_where_dense(pipeline, step.name(), vectors);
      const Expr next = index_of(piece_.name()) * columns + (index_of(group.name()) + 1) * width,
                 k = index_of(block.name()) * kBlockDepth +
                     index_of(step.name() + ".vector") * lanes;
      // Narrow weights are a model's, and come from memory. In a cache, prefetches only cost time.
      if (buffers_.types.b.type.bits() < buffers_.types.a.type.bits())
        prefetch_columns(pipeline, step.name() + ".vector", at, next, k * width, lanes * width);
    } else {
      const RVar load("k_load");
      stages.product.update()
          .split(k_.x, step, load, kLoadsInFlight, TailStrategy::GuardWithIf)
          .rename(x, column_)
          .reorder(load, column_, step)
          .unroll(load)
          .never_partition_all();
      carry_long_sums(pipeline, sums);
    }
    vectorize_where_dense(pipeline, column_.name(), {lanes});
    parallel_tasks(pipeline, stages.output, {piece_, at[1], at[2], at[3]});
  }

 private:
  // The processor does not foresee columns that are read side by side. If B has no gaps,
  // each step of `loop` asks for `count` elements of the next ones, in the memory's order.
  void prefetch_columns(const Pipeline& pipeline, const std::string& loop,
                        const std::vector<Var>& at, const Expr& column, const Expr& done,
                        int count) const {
    const Halide::ImageParam& b = buffers_.b;
    const Expr pitch = stride_of(b, 0);
    prefetch_in_each(pipeline, loop, b, column * pitch + done + batch_start(b, at), count,
                     pitch == b.height());
  }

  bool dots_;
  int rows_;  // Rows of C that share each load of B.
  Var column_{"column"};
  Var piece_{"piece"};
};

}  // namespace

std::unique_ptr<GemmSchedule> cpu_matrix_vector(const GemmBuffers& buffers,
                                                const GemmTuning& tuning,
                                                const Halide::Target& target) {
  return std::make_unique<CpuMatrixVector>(buffers, tuning, target);
}

}  // namespace autokernel::schedules
