#include "schedules/sharpen.h"

#include "schedules/elements.h"
#include "schedules/passes/byte_permutes.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/gpu_fixes.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::Pipeline;
using Halide::TailStrategy;
using Halide::Var;

constexpr int kLargestStep = 4;

// Three input rows and an output row of this length stay in the second-level cache.
constexpr int kLongestCpuRow = 8192;

// A wide GPU thread's patch. Its rows share their loads.
constexpr int kPatchWidth = 4;
constexpr int kPatchRows = 4;
constexpr int kThreadsAcross = 64;

}  // namespace

SharpenSchedule::SharpenSchedule(Halide::ImageParam input, Expr step, bool wide,
                                 Halide::Target target)
    : input_(std::move(input)),
      step_(std::move(step)),
      wide_(wide && target.has_gpu_feature()),
      target_(target) {
  any_strides({input_});
  if (wide_) whole_vectors(input_, 0, kPatchWidth);
  const std::vector<Var> at = coordinates(4);
  const Expr x = wide_ ? clamp_vector(at[0], input_.width(), kPatchWidth)
                       : clamp(likely(at[0]), 0, input_.width() - 1);
  padded_(at) = input_(x, clamp(at[1], 0, input_.height() - 1), at[2], at[3]);
}

void SharpenSchedule::vectorize_rows(const Pipeline& pipeline, const Var& element) const {
  DenseVectors vectors;
  vectors.lanes = target_.natural_vector_size(input_.type());
  vectors.overlap_tail = true;
  vectorize_where_dense(pipeline, element.name(), vectors);
}

void SharpenSchedule::apply_on_gpu(const Pipeline& pipeline, Func output) const {
  const std::vector<Var> at = output.args();
  const Var lane("lane");
  const Var row("row");
  if (wide_) {
    whole_vectors(output.output_buffer(), 0, kPatchWidth);
    output.split(at[0], at[0], lane, kPatchWidth, TailStrategy::RoundUp).vectorize(lane);
  }
  const Var thread("thread");
  const Var thread_row("thread_row");
  const Var plane("plane");
  const int threads_down = portable_group_size(target_) / kThreadsAcross;
  output.split(at[0], at[0], thread, kThreadsAcross, TailStrategy::GuardWithIf)
      .split(at[1], at[1], row, threads_down * kPatchRows, TailStrategy::GuardWithIf)
      .split(row, thread_row, row, kPatchRows)
      .reorder(row, thread, thread_row, at[0], at[1])
      .fuse(at[2], at[3], plane)
      .unroll(row)
      .gpu_threads(thread, thread_row)
      .gpu_blocks(at[0], at[1], plane)
      .never_partition_all();
  if (wide_) {
    // Neighbours are shuffled out of aligned loads, which takes a constant step.
    for (int step = 1; step <= kLargestStep; ++step) output.specialize(step_ == step);
    output.specialize_fail("a pixel has 1 to 4 channels");
    Func staged = padded_;
    const std::vector<Var> in = staged.args();
    single_point(staged, 2);
    staged.compute_at(output, thread)
        .store_in(Halide::MemoryType::Register)
        .align_bounds(in[0], kPatchWidth)
        .bound_extent(in[1], kPatchRows + 2)
        .vectorize(in[0], kPatchWidth)
        .unroll(in[0])
        .unroll(in[1]);
  }
  add_gpu_fixes(pipeline, target_);
}

void SharpenSchedule::apply(const Pipeline& pipeline, const Func& output) const {
  any_strides({output.output_buffer()});
  if (target_.has_gpu_feature()) return apply_on_gpu(pipeline, output);
  vectorize_rows(pipeline, parallel_rows(pipeline, output, kLongestCpuRow).element);
}

void SharpenSchedule::apply(const Pipeline& pipeline, const Func& output, Func sharpened,
                            const Halide::ImageParam& table) const {
  any_strides({table, output.output_buffer()});
  if (target_.has_gpu_feature()) return apply_on_gpu(pipeline, output);

  const RowTasks loops = parallel_rows(pipeline, output, kLongestCpuRow);
  const Var element("sharpened_element");
  sharpened.compute_at(output, loops.row)
      .bound_storage(sharpened.args()[0], kLongestCpuRow)
      .rename(sharpened.args()[0], element);
  vectorize_rows(pipeline, element);
  if (input_.type().bytes() == 1) {
    Func(output).specialize(table.dim(1).stride() == 0);  // One table for the whole row.
    use_byte_permutes(pipeline, loops.element.name(), target_);
  }
  DenseVectors gathers;
  gathers.lanes = 8;
  vectorize_where_dense(pipeline, loops.element.name(), gathers);
}

}  // namespace autokernel::schedules
