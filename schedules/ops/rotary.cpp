#include "schedules/ops/rotary.h"

#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Expr;
using Halide::Var;

void schedule_pairs(const Halide::Pipeline& pipeline, Halide::Func pairs, Halide::Func output,
                    const Halide::ImageParam& input, const Buffers& tables,
                    const Halide::Target& target) {
  constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
  const std::vector<Var> at = output.args();
  const Var &member = at[0], &pair = at[1], lane("lane"), row("row");
  output.bound(member, 0, 2).unroll(member).never_partition_all();
  pairs.store_in(Halide::MemoryType::Register).unroll(member);
  if (target.has_gpu_feature()) {
    output.fuse(at[3], at[4], at[3])
        .gpu_tile(pair, at[2], lane, row, 16, 4, kGuard)
        .gpu_blocks(at[3]);
    single_point(pairs.compute_at(output, lane), 1);
    return;
  }
  output.split(at[2], at[2], row, 16, kGuard);
  parallel_tasks(pipeline, output, {at[2], at[3], at[4]});
  const Halide::OutputImageParam result = output.output_buffer();
  const int lanes = target.natural_vector_size<float>();
  Expr has_vectors = result.height() % lanes == 0;
  for (const Halide::OutputImageParam& table : tables)
    has_vectors = has_vectors && table.dim(0).stride() == 1;
  const auto have_strides = [&](int axis, int stride) {
    return input.dim(axis).stride() == stride && result.dim(axis).stride() == stride;
  };
  for (const Expr& layout : {have_strides(1, 1), have_strides(0, 1) && have_strides(1, 2)}) {
    output.specialize(has_vectors && layout)
        .split(pair, pair, lane, lanes, Halide::TailStrategy::ShiftInwards)
        .vectorize(lane);
    pairs.specialize(has_vectors && layout).vectorize(pair, lanes);
  }
  pairs.compute_at(output, pair).reorder_storage(pair, member);
}

void schedule_pairs_in_vectors(Halide::Func pairs, Halide::Func output,
                               const Halide::ImageParam& input, const Buffers& tables) {
  constexpr int kLanes = 4, kThreads = 128;
  for (const Halide::OutputImageParam& buffer : Buffers{input, output.output_buffer()})
    whole_vectors(buffer, 1, kLanes);
  for (const Halide::OutputImageParam& table : tables) whole_vectors(table, 0, kLanes);
  const std::vector<Var> at = output.args();
  const Var &member = at[0], &pair = at[1], lane("lane"), across("across"), down("down");
  const Expr width = clamp(output.output_buffer().height() / kLanes, 1, kThreads);
  output.bound(member, 0, 2)
      .split(pair, pair, lane, kLanes, Halide::TailStrategy::RoundUp)
      .reorder(lane, member)
      .vectorize(lane)
      .unroll(member)
      .fuse(at[3], at[4], at[3])
      .gpu_tile(pair, at[2], across, down, width, kThreads / width,
                Halide::TailStrategy::GuardWithIf)
      .gpu_blocks(at[3])
      .never_partition_all();
  pairs.compute_at(output, across)
      .store_in(Halide::MemoryType::Register)
      .bound_extent(pair, kLanes)
      .reorder_storage(pair, member)
      .reorder(pair, member)
      .vectorize(pair)
      .unroll(member);
  single_point(pairs, 2);
}

}  // namespace autokernel::schedules
