// Schedules for sums and maxima, along rows or across them.
#pragma once

#include <functional>

#include "schedules/layouts.h"

namespace autokernel::schedules {

// `index` modulo `extent`.
inline Halide::Expr wrapped(const Halide::Expr& index, const Halide::Expr& extent) {
  return unsafe_promise_clamped(index % max(extent, 1), 0, extent - 1);
}

struct Fold {
  Halide::Expr start;
  std::function<Halide::Expr(const Halide::Expr&, const Halide::Expr&)> combine;
};

// Folds along an input's dimension 0. A CPU's vector lanes, or a GPU group's threads, each fold a
// share of the row.
class RowFolds {
 public:
  // Of a place along the row, and which of the `rows` it is.
  using Term = std::function<Halide::Expr(const Halide::Expr&, const Halide::Expr&)>;

  // Each point `at` folds `rows` rows of `length`.
  RowFolds(std::vector<Halide::Var> at, Halide::Expr length, Halide::Expr rows,
           const Halide::Target& target);

  Halide::Func fold(const std::string& name, const Fold& how, const Term& term);

  // `output` is over `at`, or over a row and then `at`. It may be the input.
  void schedule(const Halide::Pipeline& pipeline, Halide::Func output,
                const Halide::ImageParam& input) const;

 private:
  struct Stages {
    Halide::Func shares;
    Halide::Func total;
  };

  std::vector<Halide::Var> at_;
  Halide::Expr length_;
  Halide::Expr rows_;
  Halide::Target target_;
  int lanes_;
  Halide::Var lane_{"lane"};
  std::vector<Stages> folds_;
};

// For an output that reads `total`, a reduction with one update, at its own coordinates. Vectors
// and neighbouring threads run along dimension 0. `dense` is for a stride that data-dependent
// indices hide.
void schedule_across(const Halide::Pipeline& pipeline, Halide::Func output, Halide::Func total,
                     const Halide::Target& target, const Halide::Expr& dense = {});

// The same on a CPU, with the totals in registers. Dimension 0 of the output and of the `inputs` is
// dense and at least 32 long. Some totals are computed twice, so the output may not be an input.
// There is a version for when `usual` holds.
void schedule_across_in_registers(const Halide::Pipeline& pipeline, Halide::Func output,
                                  Halide::Func total, Buffers inputs, const Halide::Expr& usual,
                                  const Halide::Target& target);

// For an output whose rows are rows of `source`, at data-dependent indices.
void schedule_row_copies(const Halide::Pipeline& pipeline, Halide::Func output,
                         const Halide::ImageParam& source, const Halide::Target& target);

}  // namespace autokernel::schedules
