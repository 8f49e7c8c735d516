// The kernels that prepare gguf_matmul's operands.
#include "schedules/ops/gguf.h"
#include "schedules/passes/branches.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::Var;

void schedule_gguf_quantizing(GgufInputStages stages, Halide::ImageParam input, Func records,
                              int length) {
  constexpr int kTaskRows = 6;
  const std::vector<Var> at = records.args();
  const Var &k = at[0], &row = at[1], &run = at[2], task("task");
  any_strides({input, records.output_buffer()});
  records.output_buffer().dim(0).set_stride(1);
  records.bound(k, 0, length / 4 + contract::kRunFields)
      .split(row, task, row, kTaskRows, Halide::TailStrategy::GuardWithIf)
      .reorder(k, row, run, task)
      .unroll(k)
      .parallel(task)
      .never_partition_all();
  for (Func each : {stages.elements, stages.largest, stages.bytes, stages.words, stages.pairs})
    each.compute_at(records, row).store_in(Halide::MemoryType::Register);
  stages.elements.bound(k, 0, length).vectorize(k).specialize(input.dim(0).stride() == 1);
  stages.bytes.vectorize(k);
  stages.words.vectorize(k);
  for (Func total : {stages.largest, stages.pairs})
    total.update().atomic().vectorize(total.rvars()[0]);
}

void schedule_gguf_packing(const Halide::Pipeline& pipeline, Func stored, Func words,
                           const Func& halves, const Expr& is_dense) {
  const std::vector<Var> at = words.args();
  for (Func each : {words, halves}) {
    any_strides({each.output_buffer()});
    each.output_buffer().dim(0).set_stride(1);
    each.bound(at[0], 0, kPanelWidth).parallel(at[3]).never_partition_all();
  }
  words.vectorize(at[0]);
  stored.compute_at(words, at[3]).reorder(at[1], at[2], at[0]).never_partition_all();
  stored.specialize(is_dense);
  take_branches(pipeline);
}

}  // namespace autokernel::schedules
