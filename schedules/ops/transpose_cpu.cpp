// Squares of vectors are transposed in registers. A task's squares share their pages.
#include "schedules/ops/transpose.h"
#include "schedules/passes/transposes.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

void transpose_on_cpu(Halide::Pipeline pipeline, Halide::Func output, Halide::ImageParam input,
                      const Halide::Target& target) {
  using Halide::TailStrategy;
  using Halide::Var;
  constexpr int kSmallestSide = 8, kTaskWidth = 128, kTaskSquares = 64;
  Halide::OutputImageParam result = output.output_buffer();
  any_strides({input, result});
  input.dim(1).set_stride(1);
  result.dim(0).set_stride(1);
  const Expr shorter = min(result.width(), result.height());
  pipeline.add_requirement(shorter >= kSmallestSide, "a side is too short");

  const std::vector<Var> at = output.args();
  const int lanes = target.natural_vector_size<float>();
  const auto in_squares = [&](Halide::Stage stage, int side) {
    const Var across("across" + std::to_string(side)), down("down" + std::to_string(side));
    const Var column("column"), row("row"), task("task");
    const Expr columns = (min(result.width(), kTaskWidth) - 1) / side + 1;
    stage.split(at[0], at[0], across, side, TailStrategy::ShiftInwards)
        .split(at[1], at[1], down, side, TailStrategy::ShiftInwards)
        .split(at[0], at[0], column, max(columns, 1), TailStrategy::GuardWithIf)
        .split(at[1], at[1], row, max(kTaskSquares / max(columns, 1), 1), TailStrategy::GuardWithIf)
        .reorder(across, down, column, row, at[0], at[1])
        .never_partition_all();
    fuse_all(stage, at, task);
    stage.parallel(task);
    transpose_in_registers(pipeline, down.name(), across.name(), std::min(side, lanes));
  };
  if (lanes > kSmallestSide) in_squares(output.specialize(shorter >= lanes), lanes);
  in_squares(output, kSmallestSide);
}

}  // namespace autokernel::schedules
