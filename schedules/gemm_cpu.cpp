// A task owns a block of C. A block of B is packed to stay in the second-level cache, a strip of A
// in the first, and a tile of sums in registers.
#include "schedules/gemm.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/registers.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::Pipeline;
using Halide::RVar;
using Halide::TailStrategy;
using Halide::Target;
using Halide::Var;

// The tile fills the registers, less a row of B and a broadcast of A.
GemmTuning with_defaults(GemmTuning tuning, const Target& target) {
  const int lanes = target.natural_vector_size<float>();
  const bool has_32_registers = target.arch == Target::ARM || target.has_feature(Target::AVX512);
  if (tuning.tile_columns == 0) tuning.tile_columns = (has_32_registers ? 4 : 2) * lanes;
  if (tuning.tile_rows == 0) tuning.tile_rows = has_32_registers || lanes == 8 ? 6 : 4;
  // Processors with AVX-512 have the cache for deeper blocks, and so revisit their sums less often.
  if (tuning.tile_depth == 0) tuning.tile_depth = target.has_feature(Target::AVX512) ? 512 : 256;
  return tuning;
}

class CpuTiles final : public GemmSchedule {
 public:
  CpuTiles(const GemmBuffers& buffers, const GemmTuning& tuning, const Target& target)
      : GemmSchedule(buffers, target), tuning_(with_defaults(tuning, target)) {
    a_ = operand(buffers.a, 0, {}, {true});
    const std::vector<Var> at = coordinates(4);
    const Expr within = at[0] % kPanelWidth;
    const Expr panel = at[0] / kPanelWidth;
    b_ = Func("b_by_column");
    if (tuning.packed) {
      Halide::ImageParam packed = buffers.b;
      packed.dim(0).set_stride(1);
      b_(at) = packed(at[1] * kPanelWidth + within, min(panel, packed.dim(1).extent() - 1));
    } else {
      panels_ = in_panels(operand(buffers.b, 1, {}, {true}), kPanelWidth, "b_panels");
      b_(at) = panels_(within, at[1], panel, at[2], at[3]);
    }
  }

  void arrange(const Pipeline& pipeline, GemmStages stages) override {
    split_into_tasks(pipeline, stages);
    if (tuning_.kind == GemmKind::kShallow) {
      finish_tile_by_tile(pipeline, stages);
    } else {
      sum_block_by_block(pipeline, stages);
    }
    stage_a(pipeline);
    if (panels_.defined()) {
      fill_panels(panels_, buffers_.b, target_);
      // The processor cannot foresee a jump to the next row.
      prefetch_ahead(pipeline, buffers_.b.name(), panels_.args()[1].name(), 4);
    }
    vectorize_where_dense(pipeline, column_.name(), {lanes()});
  }

 private:
  int lanes() const { return target_.natural_vector_size<float>(); }

  void split_into_tasks(const Pipeline& pipeline, GemmStages& stages) const {
    const std::vector<Var> at = stages.output.args();
    const auto share = [&](int axis, const Expr& tasks, int tile) {
      const Expr tiles = (stages.output.output_buffer().dim(axis).extent() + tile - 1) / tile;
      return max((tiles - 1) / max(tasks, 1) + 1, 1) * tile;
    };
    const int columns = std::max(tuning_.tile_columns, kPanelWidth);
    stages.output
        .split(at[0], task_, column_, share(0, stages.column_tasks, columns),
               TailStrategy::GuardWithIf)
        .split(at[1], at[1], row_, share(1, stages.row_tasks, tuning_.tile_rows),
               TailStrategy::GuardWithIf)
        .reorder(column_, row_, task_, at[1]);
    parallel_tasks(pipeline, stages.output, {task_, at[1], at[2], at[3]});
  }

  // Unrolls a stage's tile of `product`, leaving the loops over tiles as the Func's own variables.
  void unroll_tile(Halide::Stage stage, const std::vector<Var>& at) const {
    const Var lane("lane");
    stage.split(at[0], at[0], tile_column_, tuning_.tile_columns, TailStrategy::RoundUp)
        .split(at[1], at[1], tile_row_, tuning_.tile_rows, TailStrategy::RoundUp)
        .split(tile_column_, tile_column_, lane, lanes())
        .reorder(lane, tile_column_, tile_row_, at[0], at[1])
        .vectorize(lane)
        .unroll(tile_column_)
        .unroll(tile_row_)
        .never_partition_all();
  }

  void sum_block_by_block(const Pipeline& pipeline, GemmStages& stages) {
    const std::vector<Var> at = stages.product.args();
    const RVar block("k_block");
    stages.output.never_partition_all();
    stages.product.compute_at(stages.output, task_).align_bounds(at[0], tuning_.tile_columns);
    unroll_tile(stages.product, at);
    unroll_tile(stages.product.update(), at);
    stages.product.update()
        .split(k_.x, block, step_, tuning_.tile_depth, TailStrategy::GuardWithIf)
        .reorder(Var("lane"), tile_column_, tile_row_, step_, at[0], at[1], block)
        .never_partition_all();
    // A task's sums outgrow a small cache, and a tile cannot start before its own have arrived.
    if (!target_.has_feature(Target::AVX512)) {
      stages.product.update().prefetch(stages.product, at[0], at[0], 1,
                                       Halide::PrefetchBoundStrategy::NonFaulting);
    }
    a_.compute_at(stages.product, at[1]);
    if (panels_.defined()) panels_.compute_at(stages.product, block);
    accumulate_in_registers(pipeline, stages.product.name(), step_.name());
  }

  void finish_tile_by_tile(Pipeline pipeline, GemmStages& stages) {
    pipeline.add_requirement(buffers_.depth <= tuning_.tile_depth, "K is too deep for one block");
    const std::vector<Var> at = stages.product.args();
    const Var strip("strip");
    stages.output.split(row_, strip, row_, tuning_.tile_rows, TailStrategy::GuardWithIf)
        .never_partition_all();
    stages.product.compute_at(stages.output, strip).align_bounds(at[0], tuning_.tile_columns);
    unroll_tile(stages.product, at);
    unroll_tile(stages.product.update(), at);
    stages.product.update()
        .rename(k_.x, step_)
        .reorder(Var("lane"), tile_column_, tile_row_, step_, at[0], at[1]);
    a_.compute_at(stages.product, at[1]);
    if (panels_.defined()) panels_.compute_at(stages.output, task_);
    accumulate_in_registers(pipeline, stages.product.name(), step_.name());
  }

  void stage_a(const Pipeline& pipeline) {
    const std::vector<Var> at = a_.args();
    const Var element("a_element");
    // A constant pitch, off a power of two, gives the tile one pointer and spreads the cache sets.
    a_.bound_storage(at[0], tuning_.tile_depth + 16).never_partition_all();
    a_.specialize(buffers_.a.dim(0).stride() != 1).reorder(at[1], at[0]);
    a_.rename(at[0], element);
    DenseVectors vectors;
    vectors.lanes = lanes();
    vectors.overlap_tail = true;
    vectorize_where_dense(pipeline, element.name(), vectors);
  }

  GemmTuning tuning_;
  Func panels_;
  Var column_{"column"};
  Var row_{"row"};
  Var task_{"task"};
  Var tile_column_{"tile_column"};
  Var tile_row_{"tile_row"};
  RVar step_{"k_step"};
};

}  // namespace

std::unique_ptr<GemmSchedule> cpu_tiles(const GemmBuffers& buffers, const GemmTuning& tuning,
                                        const Target& target) {
  return std::make_unique<CpuTiles>(buffers, tuning, target);
}

void fill_panels(Func panels, const Halide::ImageParam& matrix, const Target& /*target*/) {
  const std::vector<Var> at = panels.args();
  panels.bound(at[0], 0, kPanelWidth).vectorize(at[0]).never_partition({at[1]});
  panels.specialize(matrix.dim(0).stride() == 1).reorder(at[0], at[2], at[1]);
  panels.never_partition_all();
}

void schedule_packing(Func panels, const Halide::ImageParam& matrix, const Target& target) {
  any_strides({matrix, panels.output_buffer()});
  panels.output_buffer().dim(0).set_bounds(0, kPanelWidth).set_stride(1);
  const Var panel = panels.args()[2];
  const Var task("task");
  panels.split(panel, task, panel, 16, TailStrategy::GuardWithIf).parallel(task);
  fill_panels(panels, matrix, target);
}

}  // namespace autokernel::schedules
