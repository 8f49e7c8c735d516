#include "schedules/elementwise.h"
#include "schedules/passes/byte_permutes.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Pipeline;
using Halide::Target;

void elementwise_on_cpu(const Pipeline& pipeline, const Elementwise& op, const Target& target) {
  // An input that is read across its rows stays in cache only in short pieces, and so does an
  // output whose rows interleave.
  Expr crosswise = Halide::Internal::const_false();
  for (const auto& input : op.inputs) crosswise = crosswise || abs(input.dim(0).stride()) > 16;
  const Expr interleaved = op.output.output_buffer().dim(0).stride() != 1;
  const RowTasks loops =
      parallel_rows(pipeline, op.output, select(crosswise, 64, interleaved, 4096, 16384));

  DenseVectors vectors;
  vectors.broadcasts = op.broadcasts;
  vectors.lanes = target.natural_vector_size(Halide::UInt(8 * widest_element(op)));
  vectors.masked_tail = has_masks(target) && op.tables.empty() && widest_element(op) == 4;
  if (!op.tables.empty()) {
    vectors.lanes = std::min(vectors.lanes, 8);  // Gathers are scalar, and wider ones only spill.
    if (widest_element(op) == 1) use_byte_permutes(pipeline, loops.element.name(), target);
  }
  vectorize_where_dense(pipeline, loops.element.name(), vectors);
}

}  // namespace autokernel::schedules
