#include "schedules/elementwise.h"

namespace autokernel::schedules {

using Halide::Pipeline;
using Halide::Target;

int widest_element(const Elementwise& op) {
  int bytes = op.output.type().bytes();
  for (const auto& input : op.inputs) bytes = std::max(bytes, input.type().bytes());
  return bytes;
}

void schedule_elementwise(const Pipeline& pipeline, const Elementwise& op, const Target& target) {
  any_strides(op.inputs);
  any_strides(op.tables);
  any_strides({op.output.output_buffer()});
  if (target.has_gpu_feature()) {
    elementwise_on_gpu(pipeline, op, target);
  } else {
    elementwise_on_cpu(pipeline, op, target);
  }
}

}  // namespace autokernel::schedules
