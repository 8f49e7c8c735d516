// Schedules for sums and maxima, along rows or across them.
#pragma once

#include <functional>

#include "schedules/ieee.h"
#include "schedules/layouts.h"

namespace autokernel::schedules {

// An index from data, which counts from the end if it is negative. The runtime reports one that is
// outside `extent`, and on a device only afterwards: so it must read nothing outside.
inline Halide::Expr index_within(const Halide::Expr& index, const Halide::Expr& extent) {
  return clamp(index + select(index < 0, extent, 0), 0, extent - 1);
}

struct Reduction {
  Halide::Expr start;
  std::function<Halide::Expr(const Halide::Expr&, const Halide::Expr&)> combine;
  Halide::Expr adds{};  // Whether `combine` is a sum. Undefined if it never is.
};

inline Reduction summing() { return {0.0F, ieee::add, Halide::Internal::const_true()}; }

// Keeps the error of an update of `total` from growing with its length, where `adds` holds.
void carry_if_adding(const Halide::Pipeline& pipeline, const Halide::Func& total, int update,
                     const Halide::Expr& adds, const Halide::Target& target);

// Reduces along an input's dimension 0. A CPU's vector lanes, or a GPU group's threads, each reduce
// a share of the row.
class RowReductions {
 public:
  // Of a place along the row, and then an index for each extent in `rows`.
  using Term = std::function<Halide::Expr(const std::vector<Halide::Expr>&)>;

  // Each point `at` reduces a block of `rows` of `length`, or one row. If `is_portable`, it sums
  // one row: all CPUs add in one order, and GPUs take the default schedule.
  RowReductions(std::vector<Halide::Var> at, Halide::Expr length, std::vector<Halide::Expr> rows,
                const Halide::Target& target, bool is_portable = false);

  Halide::Func reduce(const std::string& name, const Reduction& how, const Term& term);

  // `output` is over `at`, or over a row and then `at`. It may be the input. `others_are_dense` is
  // for terms that read more than that.
  void schedule(const Halide::Pipeline& pipeline, const Halide::Func& output,
                const Halide::ImageParam& input, const Halide::Expr& others_are_dense = {}) const;

 private:
  struct Stages {
    Halide::Func shares;
    Halide::Func total;
    Halide::Expr adds;
  };

  void schedule_on_cpu(const Halide::Pipeline& pipeline, Halide::Func output,
                       const Halide::Expr& is_dense) const;
  void schedule_on_gpu(Halide::Func output) const;

  std::vector<Halide::Var> at_;
  Halide::Expr length_;
  std::vector<Halide::Expr> rows_;
  Halide::Target target_;
  int lanes_;
  bool has_default_schedule_;
  Halide::Var lane_{"lane"};
  std::vector<Stages> reductions_;
};

// For an output that reads `total`, a reduction with one update, at its own coordinates. Vectors
// and neighbouring threads run along dimension 0. `dense` is for a stride that data-dependent
// indices hide. `adds` is as in Reduction.
void schedule_across(const Halide::Pipeline& pipeline, const Halide::Func& output,
                     const Halide::Func& total, const Halide::Expr& adds,
                     const Halide::Target& target, const Halide::Expr& dense = {});

// The same on CUDA, where dimension 0 of the output and of the `inputs` is in whole vectors.
void schedule_across_in_vectors(Halide::Pipeline pipeline, Halide::Func output, Halide::Func total,
                                const Halide::Expr& adds, Buffers inputs);

// The same on a CPU, with the totals in registers. Dimension 0 of the output and of the `inputs` is
// dense and at least 32 long. Some totals are computed twice, so the output may not be an input.
// There is a version for when `usual` holds.
void schedule_across_in_registers(const Halide::Pipeline& pipeline, Halide::Func output,
                                  Halide::Func total, const Halide::Expr& adds, Buffers inputs,
                                  const std::vector<Halide::Expr>& usual,
                                  const Halide::Target& target);

// How much of an image one task, or a GPU's block, computes.
struct WindowTask {
  Halide::Expr rows, channels;
};

// The same for neighbouring pixels together, which share the loads of their windows. One of
// `versions` must hold, and each fixes the window's width and stride. Dimension 0 is at least 8
// long.
void sliding_window_on_cpu(Halide::Pipeline pipeline, Halide::Func output, Halide::Func total,
                           Buffers inputs, const std::vector<Halide::Expr>& versions,
                           const WindowTask& task, const Halide::Target& target);
void sliding_window_on_gpu(Halide::Pipeline pipeline, Halide::Func output, Halide::Func total,
                           Buffers inputs, const std::vector<Halide::Expr>& versions,
                           const WindowTask& task, const Halide::Target& target);

// For an output whose rows are rows of `source`, at data-dependent indices.
void schedule_row_copies(const Halide::Pipeline& pipeline, const Halide::Func& output,
                         const Halide::ImageParam& source, const Halide::Target& target);

// For an output whose update writes rows at data-dependent indices, in order.
void schedule_scatter(Halide::Func output, const Halide::Expr& reads_dense_rows,
                      const Halide::Target& target);

// Those for each kind of device.
void across_on_cpu(const Halide::Pipeline& pipeline, Halide::Func output, Halide::Func total,
                   const Halide::Target& target, const Halide::Expr& dense);
void across_on_gpu(Halide::Func output, Halide::Func total, const Halide::Target& target);
void row_copies_on_cpu(const Halide::Pipeline& pipeline, Halide::Func output,
                       const Halide::ImageParam& source, const Halide::Target& target);
void row_copies_on_gpu(const Halide::Func& output, const Halide::Target& target);

// For a pipeline whose output has one update, over `points`, which seldom writes.
void schedule_search(Halide::Func output, const Halide::RDom& points, const Halide::Target& target);

}  // namespace autokernel::schedules
