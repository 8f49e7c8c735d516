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

}  // namespace autokernel::schedules
