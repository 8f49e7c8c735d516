// For OpenCL on a CPU, where a work-group is a loop on one core. A group has a single item, which
// copies a step of both operands into the cache, and multiplies them in vectors.
#include "schedules/ops/gemm.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::MemoryType;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

// These sums fit AVX2's registers, and all else 32 KB of local memory.
constexpr int kLanes = 16, kRegisterRows = 6, kRows = 48, kColumns = 64, kDepth = 32;

class ItemTiles final : public GemmSchedule {
 public:
  ItemTiles(const GemmBuffers& buffers, const Halide::Target& target)
      : GemmSchedule(buffers, target) {
    k_ = Halide::RDom(0, kDepth, "k");
    k_index_ = step_ * kDepth + k_;
    a_ = operand(buffers.a, 0, {true}, {true});
    b_ = operand(buffers.b, 1, {true}, {true});
  }

  Func sum(const Expr& term, const std::vector<Var>& at) override {
    return sum_in_parts(term, at, step_sums_, step_, (buffers_.depth + (kDepth - 1)) / kDepth);
  }

  void arrange(const Halide::Pipeline& /*pipeline*/, GemmStages stages) override {
    const std::vector<Var> at = stages.output.args();
    const Var block("block"), columns("columns"), rows("rows"), lane("lane"), row("row");
    stages.output.split(at[0], block, columns, kColumns, kGuard)
        .split(at[1], at[1], rows, kRows, kGuard)
        .reorder(columns, rows, block, at[1]);
    one_block_each(stages.output, block);
    Func product = stages.product;
    const Halide::RVar step = product.rvars()[0];
    in_local_memory(product, {stages.output, block}, kColumns, kRows)
        .vectorize(at[0], kLanes, kRoundUp);
    product.update()
        .tile(at[0], at[1], lane, row, kLanes, kRegisterRows, kRoundUp)
        .reorder(lane, row, at[0], at[1], step)
        .vectorize(lane)
        .unroll(row)
        .never_partition_all();
    single_point(step_sums_, 2);
    step_sums_.compute_at(product, at[0])
        .store_in(MemoryType::Register)
        .update()
        .reorder(at[0], at[1], k_);
    for (Halide::Stage stage : {Halide::Stage(step_sums_), step_sums_.update()})
      stage.vectorize(at[0]).unroll(at[1]).never_partition_all();
    in_local_memory(a_, {product, step}, kDepth, kRows);
    in_local_memory(b_, {product, step}, kColumns, kDepth);
  }

 private:
  static Func in_local_memory(Func func, const Halide::LoopLevel& level, int width, int height) {
    single_point(func, 2);
    return func.compute_at(level)
        .store_in(MemoryType::GPUShared)
        .bound_extent(func.args()[0], width)
        .bound_extent(func.args()[1], height)
        .never_partition_all();
  }

  Var step_{"step"};
  Func step_sums_{"step_sums"};
};

}  // namespace

std::unique_ptr<GemmSchedule> item_tiles(const GemmBuffers& buffers, const Halide::Target& target) {
  return std::make_unique<ItemTiles>(buffers, target);
}

}  // namespace autokernel::schedules
