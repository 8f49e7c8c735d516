// Products with one row are bound by memory: they read B once, in its own order, and stage nothing.
#include "schedules/gemm.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/registers.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::Pipeline;
using Halide::RVar;
using Halide::TailStrategy;
using Halide::Var;

// Loads that each GPU thread has in flight.
constexpr int kLoadsInFlight = 8;

class MatrixVector final : public GemmSchedule {
 public:
  MatrixVector(const GemmBuffers& buffers, GemmKind kind, const Halide::Target& target)
      : GemmSchedule(buffers, target), dots_(kind == GemmKind::kDots) {
    const int group = portable_group_size(target);
    sharers_ = dots_ ? 32 : group / 16;
    block_columns_ = group / sharers_;
    const Padding padding{target.has_gpu_feature()};
    if (padding.enabled) pad_depth(sharers_ * kLoadsInFlight);
    a_ = operand(buffers.a, 0, padding, {});
    b_ = operand(buffers.b, 1, padding, padding);
  }

  void arrange(const Pipeline& pipeline, GemmStages stages) override {
    if (target_.has_gpu_feature()) {
      apply_on_gpu(stages);
    } else {
      apply_on_cpu(pipeline, stages);
    }
  }

 private:
  void apply_on_cpu(const Pipeline& pipeline, GemmStages& stages) const {
    const int lanes = target_.natural_vector_size<float>();
    const Expr vectors = (stages.output.output_buffer().width() + lanes - 1) / lanes;
    const Expr columns = max((vectors - 1) / max(stages.column_tasks, 1) + 1, 1) * lanes;
    const std::vector<Var> at = stages.output.args();
    stages.output.split(at[0], at[0], column_, columns, TailStrategy::GuardWithIf);
    fuse_all(stages.output, at, piece_);
    stages.output.parallel(piece_).never_partition_all();
    const Var x = stages.product.args()[0];
    stages.product.compute_at(stages.output, piece_).rename(x, column_).never_partition_all();
    if (dots_) {
      const RVar step("k_step");
      stages.product.update().rename(stages.k, step);
      vectorize_where_dense(pipeline, step.name(), {4 * lanes});  // Four chains hide the latency.
    } else {
      stages.product.update().rename(x, column_).reorder(column_, stages.k);
    }
    vectorize_where_dense(pipeline, column_.name(), {lanes});
  }

  // Several threads share each sum, and meet in shared memory.
  void apply_on_gpu(GemmStages& stages) const {
    const std::vector<Var> at = stages.output.args();
    stages.output.split(at[0], piece_, column_, block_columns_, TailStrategy::GuardWithIf)
        .fuse(at[2], at[3], at[2])
        .gpu_blocks(piece_, at[1], at[2])
        .gpu_threads(column_)
        .never_partition_all();
    const RVar step("k_step");
    const RVar load("k_load");
    const RVar k_sharer("k_sharer");
    const Var sharer("sharer");
    const Var thread("thread");
    Func partial = stages.product.update()
                       .split(stages.k, step, k_sharer, sharers_, TailStrategy::GuardWithIf)
                       .rfactor(k_sharer, sharer);
    const Var x = partial.args()[0];
    partial.compute_at(stages.output, piece_).bound_extent(x, block_columns_);
    for (Halide::Stage stage : {Halide::Stage(partial), partial.update()}) {
      const Var& inner = dots_ ? sharer : x;
      const Var& outer = dots_ ? x : sharer;
      stage.reorder(inner, outer).fuse(inner, outer, thread).gpu_threads(thread);
    }
    partial.update()
        .split(step, step, load, kLoadsInFlight, TailStrategy::GuardWithIf)
        .reorder(load, step, thread)
        .unroll(load)
        .never_partition_all();
    stages.product.compute_at(stages.output, column_);
    single_point(stages.product, 0);
  }

  bool dots_;
  int sharers_;
  int block_columns_;
  Var column_{"column"};
  Var piece_{"piece"};
};

}  // namespace

std::unique_ptr<GemmSchedule> matrix_vector(const GemmBuffers& buffers, GemmKind kind,
                                            const Halide::Target& target) {
  return std::make_unique<MatrixVector>(buffers, kind, target);
}

}  // namespace autokernel::schedules
