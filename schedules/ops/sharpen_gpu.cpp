#include "schedules/ops/sharpen.h"
#include "schedules/passes/gpu_fixes.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::Pipeline;
using Halide::TailStrategy;
using Halide::Var;

constexpr int kLargestStep = 4;
constexpr int kThreadsAcross = 32;

int SharpenSchedule::threads_down() const { return portable_group_size(target_) / kThreadsAcross; }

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

}  // namespace autokernel::schedules
