#include "schedules/ops/gguf.h"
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
using Halide::Stage;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

class GgufSchedule {
 public:
  GgufSchedule(const Halide::Pipeline& pipeline, GgufStages stages, GgufOperands operands,
               const Halide::Target& target)
      : pipeline_(pipeline),
        stages_(std::move(stages)),
        given_(std::move(operands)),
        target_(target),
        lanes_(target.natural_vector_size<float>()),
        planes_(planes_of(given_.encoding, target)),
        rows_(given_.has_one_row ? 1 : register_tile(target).rows),
        columns_(given_.has_one_row ? kPanelWidth
                                    : 2 * lanes_ / (has_32_registers(target) ? 1 : planes_)),
        column_(stages_.output.args()[0]),
        row_(stages_.output.args()[1]),
        run_(stages_.scales.args()[1]),
        block_(stages_.scales.args()[2]) {}

  void apply() {
    constrain_layouts();
    const Expr strips = max((given_.task_rows - 1) / rows_ + 1, 1);
    stages_.output.split(column_, tile_, element_, columns_, kGuard)
        .split(tile_, task_column_, tile_, task_tiles(), kGuard)
        .split(row_, task_row_, tile_row_, strips * rows_, kGuard)
        .reorder(element_, tile_row_, tile_, task_column_, task_row_)
        .never_partition_all();
    if (rows_ > 1) prefetch_next_tile();
    parallel_tasks(pipeline_, stages_.output, {task_column_, task_row_});
    stages_.sums.compute_at(stages_.output, rows_ == 1 ? tile_row_ : tile_)
        .align_bounds(column_, columns_)
        .bound_extent(column_, columns_)
        .align_bounds(row_, rows_);
    in_vectors(stages_.sums);
    rows_ == 1 ? stream_weights() : stage_weights();
    lower_word_dots(pipeline_, target_);
    vectorize_where_dense(pipeline_, element_.name(), {lanes_});
    take_branches(pipeline_);
  }

 private:
  Expr task_tiles() const { return max(given_.task_columns / columns_, 1); }

  void constrain_layouts() {
    const contract::Encoding& form = given_.encoding;
    any_strides({given_.input, given_.words, given_.halves});
    given_.input.dim(0).set_stride(1);
    if (rows_ > 1) {
      given_.input.dim(1).set_stride(form.run / 4 + contract::kRunFields);
      // Whole strips are read.
      const Expr padded = (stages_.output.output_buffer().height() + rows_ - 1) / rows_ * rows_;
      given_.input.dim(1).set_extent(max(given_.input.height(), padded));
    }
    for (Halide::ImageParam packed : {given_.words, given_.halves}) packed.dim(0).set_stride(1);
    given_.words.dim(1).set_stride(kPanelWidth);
    if (form.halves > 1) given_.halves.dim(1).set_stride(kPanelWidth);
  }

  Stage in_vectors(Stage stage) const {
    return stage.split(column_, column_, lane_, lanes_, kRoundUp)
        .vectorize(lane_)
        .unroll(column_)
        .never_partition_all();
  }

  void dots_in_registers(const Halide::LoopLevel& level) {
    Func& dots = stages_.dots;
    const Var plane = dots.args()[1];
    const RVar k = dots.rvars()[0];
    dots.compute_at(level).store_in(MemoryType::Register).bound(plane, 0, planes_);
    in_vectors(dots).unroll(plane).unroll(row_);
    in_vectors(dots.update()).reorder(lane_, column_, plane, row_, k).unroll(plane).unroll(row_);
    // With the sums in most of the registers, LLVM would spill the products that it hoists.
    if (rows_ == 1 || !sums_in_pairs(target_)) dots.update().unroll(k);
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
        .split(row_, strip_, row_, rows_, kRoundUp)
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

  void prefetch_next_tile() {
    const Expr column =
        (index_of(task_column_.name()) * task_tiles() + index_of(tile_.name()) + 1) * columns_;
    for (const Halide::ImageParam& packed : {given_.words, given_.halves}) {
      const Expr panel = stride_of(packed, 3);
      prefetch_during(
          pipeline_,
          {packed, column / kPanelWidth * panel, 1, 0, std::max(columns_ / kPanelWidth, 1) * panel},
          tile_.name(), strip_.name());
    }
  }

  Halide::Pipeline pipeline_;
  GgufStages stages_;
  GgufOperands given_;
  Halide::Target target_;
  int lanes_, planes_, rows_, columns_;
  Var column_, row_, run_, block_;
  Var task_column_{"task_column"}, task_row_{"task_row"}, tile_{"tile"}, strip_{"strip"};
  Var tile_row_{"tile_row"}, element_{"element"}, lane_{"lane"};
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
