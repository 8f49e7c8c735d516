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

// For operands whose K is in aligned vectors of 16 bytes. A warp has one column.
class WideDots final : public GemmSchedule {
 public:
  WideDots(const GemmBuffers& buffers, const Halide::Target& target)
      : GemmSchedule(buffers, target), lanes_(16 / buffers.types.b.type.bytes()) {
    const int step = lanes_ * kWarp * kLoadsInFlight;
    k_ = Halide::RDom({{0, lanes_}, {0, kLoadsInFlight}, {0, (buffers.depth + (step - 1)) / step}},
                      "k");
    k_index_ = k_.z * step + (k_.y * kWarp + sharer_) * lanes_ + k_.x;
    const std::vector<Var> at = coordinates(4);
    vectors_ = {stored_operand(buffers.a, 0, {true, lanes_}, {true}),
                stored_operand(buffers.b, 1, {true, lanes_}, {true})};
    a_ = Func("a_widened"), b_ = Func("b_widened");
    a_(at) = buffers.types.a.widened(vectors_[0](at), target);
    b_(at) = buffers.types.b.widened(vectors_[1](at), target);
  }

  Func sum(const Expr& term, const std::vector<Var>& at) override {
    return sum_in_parts(term, at, shares_, sharer_, kWarp);
  }

  void arrange(const Pipeline& pipeline, GemmStages stages) override {
    const std::vector<Var> at = stages.output.args();
    const Var piece("piece"), column("column");
    stages.output.split(at[0], piece, column, kBlockColumns, TailStrategy::GuardWithIf)
        .gpu_threads(column);
    one_block_each(stages.output, piece);
    single_point(stages.product, 0);
    stages.product.compute_at(stages.output, column).update().unroll(stages.product.rvars()[0]);
    const std::vector<Var> own = shares_.args();
    Func shared = shares_.in();
    shared.compute_at(stages.output, piece)
        .bound_extent(own[0], kBlockColumns)
        .reorder(sharer_, own[0])
        .gpu_threads(sharer_, own[0]);
    for (int axis = 1; axis < 4; ++axis) shared.bound_extent(own[axis], 1);
    single_point(shares_, 0);
    shares_.compute_at(shared, sharer_)
        .store_in(Halide::MemoryType::Register)
        .update()
        .unroll(k_.x)
        .unroll(k_.y)
        .never_partition_all();
    for (int axis = 0; axis < 2; ++axis) {
      Func vector = vectors_[axis];
      const std::vector<Var> point = vector.args();
      vector.compute_at(shares_, k_.y)
          .store_in(Halide::MemoryType::Register)
          .reorder_storage(point[axis], point[1 - axis])
          .bound_extent(point[axis], lanes_)
          .bound_extent(point[1 - axis], 1)
          .vectorize(point[axis]);
      single_point(vector, 2);
    }
    keep_blocks_resident(pipeline, k_.z.name(), 4, target_);
  }

 private:
  static constexpr int kWarp = 32, kBlockColumns = 4;

  int lanes_;
  Var sharer_{"sharer"};
  std::array<Func, 2> vectors_;
  Func shares_{"shares"};
};

}  // namespace

std::unique_ptr<GemmSchedule> gpu_matrix_vector(const GemmBuffers& buffers,
                                                const GemmTuning& tuning,
                                                const Halide::Target& target) {
  if (!tuning.wide.empty()) return std::make_unique<WideDots>(buffers, target);
  return std::make_unique<GpuMatrixVector>(buffers, tuning, target);
}

}  // namespace autokernel::schedules
