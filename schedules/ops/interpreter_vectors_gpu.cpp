// A thread has one vector of points.
#include "schedules/contract.h"
#include "schedules/ops/interpreter.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/private_slots.h"

namespace autokernel::schedules {

namespace {

using contract::accumulator::kLanes, contract::accumulator::kSlots;

constexpr int kThreads = 128;
constexpr auto kRegister = Halide::MemoryType::Register;

// Returns the loop over threads.
Halide::Var one_vector_each(Halide::Func output) {
  any_strides({output.output_buffer()});
  whole_vectors(output.output_buffer(), 0, kLanes);
  const std::vector<Halide::Var> at = output.args();
  const Halide::Var lane("lane"), across("across"), down("down");
  const Halide::Expr width = clamp(output.output_buffer().width() / kLanes, 1, kThreads);
  output.split(at[0], at[0], lane, kLanes, Halide::TailStrategy::RoundUp)
      .vectorize(lane)
      .gpu_tile(at[0], at[1], across, down, width, kThreads / width,
                Halide::TailStrategy::GuardWithIf)
      .fuse(at[2], at[3], at[2])
      .gpu_blocks(at[2])
      .never_partition_all();
  return across;
}

}  // namespace

void schedule_in_vectors(const Halide::Pipeline& pipeline, const Buffers& inputs,
                         Halide::Func stage, const Halide::Func& output) {
  any_strides(inputs);
  for (const Halide::OutputImageParam& input : inputs) whole_vectors(input, 0, kLanes);
  const Halide::Var x = stage.args()[0];
  stage.compute_at(output, one_vector_each(output))
      .store_in(kRegister)
      .bound_extent(x, kLanes)
      .vectorize(x);
  single_point(stage, 1);
  take_branches(pipeline);
}

void schedule_accumulator(const Halide::Pipeline& pipeline, const AccumulatorStages& stages,
                          const Halide::Func& output) {
  const std::vector<Halide::Var> at = output.args();
  const Halide::Var across = one_vector_each(output);
  Halide::Func values = stages.values;
  const int last = values.num_update_definitions() - 1;
  single_point(values, 2);
  values.compute_at(output, across)
      .store_in(kRegister)
      .bound_extent(at[0], kLanes)
      .bound(values.args()[1], 0, AccumulatorStages::kRegisters + kSlots);
  for (int update = 0; update <= last; ++update) {
    const std::vector<Halide::RVar> own = values.rvars(update);
    std::vector<Halide::VarOrRVar> loops{at[0]};
    loops.insert(loops.end(), own.begin(), own.end());
    values.update(update).reorder(loops).vectorize(at[0]).never_partition_all();
  }
  const std::vector<Halide::RVar> step = values.rvars(last);
  values.update(last).unroll(step[0]);
  for (Halide::Func each : {stages.word, stages.number})
    each.compute_at(values, step[1]).store_in(kRegister);
  branch_in_trees(pipeline, {values.name(), stages.word.name(), stages.number.name()});
  index_in_shared_memory(pipeline, values.name(), AccumulatorStages::kRegisters * kLanes, kThreads);
}

}  // namespace autokernel::schedules
