// Matmuls and convolutions on a CPU's dot products, of bytes or of bf16.
#pragma once

#include "schedules/ops/conv.h"
#include "schedules/passes/dot_products.h"

namespace autokernel::schedules {

// A patch is `runs` by `lines` runs of neighbouring elements. Each has `length`, and is packed in
// whole words.
struct Runs {
  Expr length;
  Expr runs = 1;
  Expr lines = 1;
};

struct DotImages {
  // (element, piece, y, image, group). A line is one piece, or else each pixel is.
  Halide::ImageParam input;
  Expr channels;  // In a group.
  WindowAxis across, down;
  Expr line_length;  // With its padding, in whole cache lines, and one more.
  Expr is_padded;
  Expr padding;
};

// A task stages its rows' input once, in the type that the dot products take, and then sweeps it
// with one tile's panels after another.
class DotSchedule {
 public:
  using Conversion = std::function<Expr(const Expr&)>;

  // `weights` is (term, column in its panel, word, panel, group), of i8 or of bf16's bits.
  DotSchedule(Halide::ImageParam weights, Expr task_rows, Expr task_columns,
              const Halide::Target& target);

  // Staged bytes are unsigned ones less this.
  int offset() const { return type_ == Halide::Int(8) ? 128 : 0; }
  Halide::Type staged_type() const { return type_; }

  // The sums of products. `at` is (column, row, group) for `input`'s (k, row, group).
  Halide::Func matmul(const std::vector<Halide::Var>& at, const Halide::ImageParam& input,
                      const Expr& depth, const Conversion& staged);

  // `at` is (filter, pixel, line, image, group). The pixels run through all lines, or through one.
  Halide::Func conv(const std::vector<Halide::Var>& at, const DotImages& images,
                    const Conversion& staged);

  // Where `has_zeros`, takes off the weights' zero point times the patch's total less
  // `input_zero`s.
  void take_off_zeros(const Expr& has_zeros, const Expr& zeros, const Expr& input_zero);

  void apply(const Halide::Pipeline& pipeline, Halide::Func output, const std::vector<Case>& usual);

 private:
  // A staged element, by its place in a run, the run and the line.
  using Patch = std::function<Expr(const Expr&, const Expr&, const Expr&)>;

  void pad_lines(const DotImages& images, const Conversion& staged);
  Halide::Func sum_over(const Runs& runs, const Patch& patch, bool gathers);
  Halide::Func gather_patches(const Expr& words);
  void schedule_sums(const Halide::Pipeline& pipeline, const Halide::Func& output);

  Halide::ImageParam weights_;
  Expr task_rows_, task_columns_;
  Halide::Target target_;
  Halide::Type type_;
  int terms_, line_;  // The weights in a word, and in a cache line.
  RegisterTile shape_;
  std::vector<Halide::Var> at_;
  Runs runs_;
  Patch patch_;
  Halide::RDom k_;
  Halide::Func place_{"place"}, lines_{"lines"}, patches_{"patches"}, totals_{"totals"},
      sums_{"sums"};
  Halide::Var task_column_{"task_column"}, task_row_{"task_row"}, tile_{"tile"}, strip_{"strip"};
  Halide::Var row_{"tile_row"}, element_{"element"};
  Halide::RVar copied_{"copied"};
};

// `places` has each term's channel, x and y, and whether there is one.
void schedule_word_packing(const Halide::Pipeline& pipeline, Halide::Func places,
                           Halide::Func panels, int terms);

}  // namespace autokernel::schedules
