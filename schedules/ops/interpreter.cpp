#include "schedules/ops/interpreter.h"

#include "schedules/passes/branches.h"
#include "schedules/passes/gpu_fixes.h"

namespace autokernel::schedules {

void schedule_interpreter(const Halide::Pipeline& pipeline, const InterpreterStages& stages,
                          const Halide::Func& output, const Halide::Target& target) {
  any_strides({output.output_buffer()});
  const Halide::RVar step = stages.slots.rvars(stages.slots.num_update_definitions() - 1)[0];
  for (Halide::Func each : {stages.word, stages.number})
    each.compute_at(stages.slots, step).store_in(Halide::MemoryType::Register);
  single_point(stages.slots, 3);
  (target.has_gpu_feature() ? interpreter_on_gpu : interpreter_on_cpu)(pipeline, stages.slots,
                                                                       output, target);
  take_branches(pipeline);
  if (target.has_gpu_feature()) add_gpu_fixes(pipeline, target);
}

}  // namespace autokernel::schedules
