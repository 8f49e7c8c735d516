// Block-quantised weights on tensor cores. They stream through shared memory as they are stored,
// and warps unpack them into the fragments of A. So a tile's rows are the output's columns.
#pragma once

#include "schedules/ops/gemm.h"
#include "schedules/passes/block_steps.h"
#include "schedules/passes/matrix_instructions.h"

namespace autokernel::schedules {

class BlockTiles {
 public:
  BlockTiles(const GemmTuning& tuning, const Element& element, int bits,
             const Halide::Target& target);

  // The stored scale and the zero point of a column's run of 32 weights, which may be past the
  // ends.
  using Terms = std::function<std::pair<Expr, Expr>(const Expr& run, const Expr& column)>;

  // The sums, as (row, column). `input` is (k, row), and `bytes` is (byte, column).
  Halide::Func product(const Halide::ImageParam& input, const Halide::ImageParam& bytes,
                       const Terms& terms, const Expr& slices);

  // The terms read `tables`.
  void apply(const Halide::Pipeline& pipeline, const Halide::Func& output,
             const OptionalInputs& tables);

 private:
  Expr unpacked(const Expr& byte, const Expr& terms) const;
  Halide::LoopLevel write_through_shared_memory(Halide::Func output);
  Halide::LoopLevel write_slices(Halide::Func output);
  MatrixTile tile_of(int columns) const;

  GemmTuning tuning_;
  Element element_;
  int bits_;
  Halide::Target target_;
  Halide::RDom k_;
  Halide::Var x_{"x"}, y_{"y"}, part_{"part"}, step_{"own_step"}, slice_{"slice"},
      thread_{"thread"};
  Halide::Func inputs_{"input_tile"}, bytes_{"byte_tile"}, terms_{"terms"}, weights_{"unpacked"},
      sums_{"sums"}, total_{"total"};
};

}  // namespace autokernel::schedules
