#include "schedules/ops/grouped.h"
#include "schedules/passes/branches.h"

namespace autokernel::schedules {

using Halide::MemoryType;
using Halide::TailStrategy;
using Halide::Var;

void schedule_groups_on_gpu(Halide::Pipeline pipeline, GroupedStages stages, Buffers inputs,
                            const WindowAxis& across, const WindowTask& task,
                            const std::vector<Case>& usual) {
  constexpr int kPixels = 7;  // Most images' widths are multiples of it.
  auto& [pixels, sum, output] = stages;
  inputs.push_back(output.output_buffer());
  any_strides(inputs);
  for (const Halide::OutputImageParam& buffer : inputs) whole_vectors(buffer, 0, kGroupQuad);

  const std::vector<Var> at = output.args();
  const Var lane("lane"), pixel("pixel"), quad("thread_quad"), row("thread_row");
  output.split(at[0], at[0], lane, kGroupQuad, TailStrategy::RoundUp)
      .split(at[0], at[0], quad, max(task.channels / kGroupQuad, 1), TailStrategy::GuardWithIf)
      .split(at[1], at[1], pixel, kPixels, TailStrategy::GuardWithIf)
      .split(at[2], at[2], row, max(task.rows, 1), TailStrategy::GuardWithIf)
      .reorder(lane, pixel, quad, row, at[0], at[1], at[2], at[3])
      .fuse(at[0], at[1], at[0])
      .vectorize(lane)
      .unroll(pixel)
      .gpu_threads(quad, row)
      .gpu_blocks(at[0], at[2], at[3])
      .never_partition_all();
  for (const int stride : {1, 2}) output.specialize(across.size == 3 && across.stride == stride);
  output.specialize_fail("no version suits the window");
  pipeline.add_requirement(across.size == 3 && (across.stride == 1 || across.stride == 2),
                           "no version suits the window");

  single_point(sum, 2);
  sum.compute_at(output, quad)
      .store_in(MemoryType::Register)
      .bound_extent(at[0], kGroupQuad)
      .bound_extent(at[1], kPixels);
  const std::vector<Halide::RVar> taps = sum.rvars();
  sum.update()
      .reorder(at[0], at[1], taps[0], taps[1], taps[2], taps[3])
      .unroll(taps[0])
      .unroll(taps[1]);
  for (Halide::Stage stage : {Halide::Stage(sum), sum.update()})
    stage.vectorize(at[0]).unroll(at[1]).never_partition_all();

  const std::vector<Var> own = pixels.args();
  single_point(pixels, 2);
  pixels.compute_at(sum, taps[2])
      .store_in(MemoryType::Register)
      .vectorize(own[0])
      .unroll(own[1])
      .never_partition_all();
  version_stores_for_cases(pipeline, output.name(), usual);
  take_branches(pipeline);
}

}  // namespace autokernel::schedules
