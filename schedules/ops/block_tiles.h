// Block-quantised weights on tensor cores. Warps unpack them into the fragments of A, so a tile's
// rows are the output's columns.
#pragma once

#include "schedules/ops/gemm.h"
#include "schedules/passes/block_steps.h"
#include "schedules/passes/matrix_instructions.h"

namespace autokernel::schedules {

class BlockTiles {
 public:
  BlockTiles(const GemmTuning& tuning, const Element& element, int bits,
             const Halide::Target& target)
      : tuning_(tuning), element_(element), bits_(bits), target_(target) {}
  BlockTiles(const BlockTiles&) = delete;
  BlockTiles& operator=(const BlockTiles&) = delete;
  virtual ~BlockTiles() = default;

  // The stored scale and the zero point of a column's run of 32 weights, which may be past the
  // ends.
  using Terms = std::function<std::pair<Expr, Expr>(const Expr& run, const Expr& column)>;

  // The sums, as (row, column). `input` is (k, row), and `bytes` is (byte, column).
  virtual Halide::Func product(const Halide::ImageParam& input, const Halide::ImageParam& bytes,
                               const Terms& terms) = 0;

  // The names of the buffers that the terms read.
  struct Tables {
    std::string scales, zero_points;
    Expr has_zero_points;
  };

  virtual void apply(const Halide::Pipeline& pipeline, const Halide::Func& output,
                     const Tables& tables) = 0;

 protected:
  static constexpr int kRun = 32;

  // A run's terms in one word.
  Expr word_of(const std::pair<Expr, Expr>& terms) const;

  // Weight `x_` of a run. Lanes are to be pairs.
  Expr unpacked(const Expr& byte, const Expr& word) const;

  GemmTuning tuning_;
  Element element_;
  int bits_;
  Halide::Target target_;
  Halide::RDom k_;
  Halide::Var x_{"x"}, y_{"y"}, part_{"part"}, step_{"own_step"}, thread_{"thread"};
  Halide::Func inputs_{"input_tile"}, bytes_{"byte_tile"}, terms_{"terms"}, weights_{"unpacked"},
      sums_{"sums"}, total_{"total"};
};

// For many rows: both operands pass through shared memory.
std::unique_ptr<BlockTiles> staged_blocks(const GemmTuning& tuning, const Element& element,
                                          int bits, const Halide::Target& target);

// For an `output` of (k, column), which reads `stored` through `bytes`.
void schedule_unpacking(const Halide::Pipeline& pipeline, const Halide::ImageParam& stored,
                        Halide::Func bytes, Halide::Func output, int bits);

// For few rows: both go straight to registers.
std::unique_ptr<BlockTiles> streamed_blocks(const GemmTuning& tuning, const Element& element,
                                            int bits, const Halide::Target& target);

}  // namespace autokernel::schedules
