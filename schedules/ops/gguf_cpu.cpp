#include "schedules/ops/gguf.h"
#include "schedules/ops/panel_tiles.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/registers.h"
#include "schedules/passes/word_dots.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::MemoryType;
using Halide::RVar;
using Halide::Var;

RegisterTile tile_for(const GgufOperands& given, const Halide::Target& target) {
  if (given.has_one_row) return {1, kPanelWidth};
  const int planes = has_32_registers(target) ? 1 : planes_of(given.encoding, target);
  return {register_tile(target).rows, 2 * target.natural_vector_size<float>() / planes};
}

class GgufSchedule : PanelTiles {
 public:
  GgufSchedule(const Halide::Pipeline& pipeline, GgufStages stages, GgufOperands operands,
               const Halide::Target& target)
      : PanelTiles(pipeline, stages.output, tile_for(operands, target), operands.task_rows,
                   operands.task_columns, target),
        stages_(std::move(stages)),
        given_(std::move(operands)),
        planes_(planes_of(given_.encoding, target)),
        run_(stages_.scales.args()[1]),
        block_(stages_.scales.args()[2]) {}

  void apply() {
    constrain_layouts();
    if (tile_.rows > 1) {
      prefetch_next_tile({given_.words, given_.halves}, strip_);
      prefetch_results(stages_.output.output_buffer(), Halide::Internal::const_true());
      prefetch_results(given_.residual, given_.has_residual);
    }
    share_out(stages_.sums);
    tile_.rows == 1 ? stream_weights() : stage_weights();
    lower_word_dots(pipeline_, target_);
    vectorize_where_dense(pipeline_, element_.name(), {lanes_});
    take_branches(pipeline_);
  }

 private:
  void constrain_layouts() {
    const contract::Encoding& form = given_.encoding;
    any_strides({given_.input, given_.words, given_.halves});
    given_.input.dim(0).set_stride(1);
    if (tile_.rows > 1) {
      given_.input.dim(1).set_stride(form.run / 4 + contract::kRunFields);
      // Whole strips are read.
      const Expr padded =
          (stages_.output.output_buffer().height() + tile_.rows - 1) / tile_.rows * tile_.rows;
      given_.input.dim(1).set_extent(max(given_.input.height(), padded));
    }
    for (Halide::ImageParam packed : {given_.words, given_.halves}) packed.dim(0).set_stride(1);
    given_.words.dim(1).set_stride(kPanelWidth);
    if (form.halves > 1) given_.halves.dim(1).set_stride(kPanelWidth);
  }

  void dots_in_registers(const Halide::LoopLevel& level) {
    Func& dots = stages_.dots;
    const Var plane = dots.args()[1];
    const RVar k = dots.rvars()[0];
    dots.compute_at(level).store_in(MemoryType::Register).bound(plane, 0, planes_);
    in_vectors(dots).unroll(plane).unroll(row_);
    in_vectors(dots.update()).reorder(lane_, column_, plane, row_, k).unroll(plane).unroll(row_);
    // With the sums in most of the registers, LLVM would spill the products that it hoists.
    if (tile_.rows == 1 || !sums_in_pairs(target_)) dots.update().unroll(k);
  }

  // The weights go straight from memory into the dot products, as one stream.
  void stream_weights() {
    constexpr int kBytesAhead = 4096;
    Func& sums = stages_.sums;
    const RVar run = sums.rvars()[0], block = sums.rvars()[1];
    sums.bound_extent(row_, 1);
    in_vectors(sums.update()).reorder(lane_, column_, row_, run, block);
    in_vectors(stages_.terms.compute_at(sums, block)).unroll(run_);
    dots_in_registers({stages_.terms, row_});
    accumulate_in_registers(pipeline_, sums.name(), block.name());
    start_sums_in_registers(pipeline_, sums.name());
    const int blocks_ahead = (kBytesAhead - 1) / (kPanelWidth * given_.encoding.bytes) + 1;
    for (const Halide::ImageParam& packed : {given_.words, given_.halves})
      prefetch_ahead(pipeline_, packed.name(), block.name(), blocks_ahead, Cache::kFirst);
  }

  // Some of the depth is decoded into the first-level cache, and all strips pass over it.
  void stage_weights() {
    constexpr int kStagedDepth = 512;
    const int blocks = kStagedDepth / given_.encoding.weights;
    Func &sums = stages_.sums, &quads = stages_.quads;
    const RVar run = sums.rvars()[0], chunk("chunk"), step("chunk_step");
    in_vectors(sums.update())
        .split(row_, strip_, row_, tile_.rows, kRoundUp)
        .split(sums.rvars()[1], chunk, step, blocks, kGuard)
        .reorder(lane_, column_, row_, run, step, strip_, chunk)
        .unroll(row_)
        .never_partition_all();
    for (Func staged : {quads, stages_.scales})
      in_vectors(staged.compute_at(sums, chunk).bound_storage(block_, blocks));
    quads.unroll(quads.args()[1]).unroll(quads.args()[2]);
    dots_in_registers({sums, run});
    if (has_32_registers(target_)) accumulate_in_registers(pipeline_, sums.name(), step.name());
  }

  GgufStages stages_;
  GgufOperands given_;
  int planes_;
  Var run_, block_;
};

}  // namespace

int planes_of(const contract::Encoding& encoding, const Halide::Target& target) {
  return encoding.bits == 8 && sums_in_pairs(target) ? 2 : 1;
}

void schedule_gguf_matmul(const Halide::Pipeline& pipeline, GgufStages stages,
                          GgufOperands operands, const Halide::Target& target) {
  GgufSchedule(pipeline, std::move(stages), std::move(operands), target).apply();
}

}  // namespace autokernel::schedules
