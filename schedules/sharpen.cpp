#include "schedules/sharpen.h"

#include "schedules/elements.h"
#include "schedules/passes/byte_permutes.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/gpu_fixes.h"
#include "schedules/passes/prefetch.h"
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

constexpr int kThreadsAcross = 32;

// From this width on, a GPU thread is short of instructions, not of bandwidth.
constexpr int kManyLanes = 8;

}  // namespace

SharpenSchedule::SharpenSchedule(Halide::ImageParam input, Expr step, Patch patch,
                                 Halide::Target target)
    : input_(std::move(input)), step_(std::move(step)), patch_(patch), target_(target) {
  if (!target.has_gpu_feature()) patch_.lanes = 1;
  any_strides({input_});
  if (patch_.lanes > 1) whole_vectors(input_, 0, patch_.lanes);
  const std::vector<Var> at = coordinates(4);
  const Expr x = patch_.lanes > 1 ? clamp_vector(at[0], input_.width(), patch_.lanes)
                                  : clamp(likely(at[0]), 0, input_.width() - 1);
  padded_(at) = input_(x, clamp(at[1], 0, input_.height() - 1), at[2], at[3]);
}

// Only a vector's outer lanes can be at an edge, which saves the others a test.
Expr SharpenSchedule::has_left(const Expr& x) const {
  return patch_.lanes >= kManyLanes ? x % patch_.lanes >= step_ || x >= patch_.lanes : x >= step_;
}

Expr SharpenSchedule::has_right(const Expr& x) const {
  const Expr inside = x < input_.width() - step_;
  return patch_.lanes >= kManyLanes ? x % patch_.lanes < patch_.lanes - step_ || inside : inside;
}

Halide::Type SharpenSchedule::sum_type() const {
  const Halide::Type type = input_.type();
  return type.is_float() || !target_.has_gpu_feature() ? type : Halide::Int(32);
}

int SharpenSchedule::threads_down() const { return portable_group_size(target_) / kThreadsAcross; }

void SharpenSchedule::vectorize_rows(const Pipeline& pipeline, const Var& element) const {
  DenseVectors vectors;
  vectors.lanes = target_.natural_vector_size(input_.type());
  vectors.overlap_tail = true;
  vectors.clamped_rows = true;
  vectorize_where_dense(pipeline, element.name(), vectors);
  prefetch_rows_below(pipeline, input_, "vector", 3);
}

void SharpenSchedule::apply_on_gpu(const Pipeline& pipeline, Func output, Func values) const {
  const std::vector<Var> at = output.args();
  const Var lane("lane");
  const Var row("row");
  if (patch_.lanes > 1) {
    whole_vectors(output.output_buffer(), 0, patch_.lanes);
    output.split(at[0], at[0], lane, patch_.lanes, TailStrategy::RoundUp).vectorize(lane);
  }
  const Var thread("thread");
  const Var thread_row("thread_row");
  const Var plane("plane");
  output.split(at[0], at[0], thread, kThreadsAcross, TailStrategy::GuardWithIf)
      .split(at[1], at[1], row, threads_down() * patch_.rows, TailStrategy::GuardWithIf)
      .split(row, thread_row, row, patch_.rows)
      .reorder(row, thread, thread_row, at[0], at[1])
      .fuse(at[2], at[3], plane)
      .unroll(row)
      .gpu_threads(thread, thread_row)
      .gpu_blocks(at[0], at[1], plane)
      .never_partition_all();
  if (patch_.lanes > 1) {
    // Neighbours are shuffled out of aligned loads, which takes a constant step.
    for (int step = 1; step <= kLargestStep; ++step) output.specialize(step_ == step);
    output.specialize_fail("a pixel has 1 to 4 channels");
    Func staged = padded_;
    const std::vector<Var> in = staged.args();
    single_point(staged, 2);
    staged.compute_at(output, thread)
        .store_in(Halide::MemoryType::Register)
        .align_bounds(in[0], patch_.lanes)
        .bound_extent(in[1], patch_.rows + 2)
        .vectorize(in[0], patch_.lanes)
        .unroll(in[0])
        .unroll(in[1]);
  }
  if (patch_.lanes >= kManyLanes) {
    // As scalars, each lane's edge tests and channel are settled when the kernel is built.
    single_point(values, 1);
    values.compute_at(output, row)
        .store_in(Halide::MemoryType::Register)
        .bound_extent(values.args()[0], patch_.lanes)
        .unroll(values.args()[0]);
  }
  add_gpu_fixes(pipeline, target_);
}

// A look-up in shared memory needs no 64-bit address.
void SharpenSchedule::share_table(Halide::ImageParam table, const Func& output) const {
  Func shared = table.in();
  const std::vector<Var> at = shared.args();
  const Var thread("thread"), thread_row("thread_row");
  single_point(shared, 2);
  shared.compute_at(output, output.args()[0])
      .store_in(Halide::MemoryType::GPUShared)
      .bound(at[0], 0, 256)
      .split(at[0], at[0], thread, kThreadsAcross)
      .split(at[0], at[0], thread_row, threads_down())
      .reorder(at[0], at[1], thread, thread_row)
      .gpu_threads(thread, thread_row);
}

void SharpenSchedule::apply(const Pipeline& pipeline, const Func& output,
                            const Func& sharpened) const {
  any_strides({output.output_buffer()});
  if (target_.has_gpu_feature()) return apply_on_gpu(pipeline, output, sharpened);
  vectorize_rows(pipeline, parallel_rows(pipeline, output, kLongestCpuRow).element);
}

void SharpenSchedule::apply(const Pipeline& pipeline, const Func& output, Func sharpened,
                            const Func& looked_up, Halide::ImageParam table) const {
  any_strides({table, output.output_buffer()});
  if (target_.has_gpu_feature()) {
    if (patch_.lanes >= kManyLanes && input_.type().bytes() == 1 &&
        target_.has_feature(Halide::Target::CUDA))
      share_table(table, output);
    return apply_on_gpu(pipeline, output, looked_up);
  }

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
