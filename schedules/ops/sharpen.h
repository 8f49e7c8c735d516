#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

// A GPU thread's outputs, whose rows share their loads. With more than one lane, an image's rows
// must be whole, aligned vectors.
struct Patch {
  int lanes;
  int rows;
};

// An image is (element, row, plane, batch). An interleaved row is a flat run of elements, in which
// a pixel's neighbour is `step` elements away; a planar one has a step of 1.
class SharpenSchedule {
 public:
  SharpenSchedule(Halide::ImageParam input, Halide::Expr step, Patch patch, Halide::Target target);

  // The input, safe to read a pixel beyond each edge. Rows repeat; beyond a row's ends the values
  // mean nothing.
  Halide::Func padded() const { return padded_; }

  // Whether element `x` of a row has that neighbour.
  Halide::Expr has_left(const Halide::Expr& x) const;
  Halide::Expr has_right(const Halide::Expr& x) const;

  // What to compute in. A CPU keeps the element type, since wider vectors would halve its speed.
  Halide::Type sum_type() const;

  // For an output that is `sharpened`.
  void apply(const Halide::Pipeline& pipeline, const Halide::Func& output,
             const Halide::Func& sharpened) const;

  // For one that is `sharpened`, `looked_up` in `table`, which is (entry, channel, plane).
  void apply(const Halide::Pipeline& pipeline, const Halide::Func& output,
             const Halide::Func& sharpened, const Halide::Func& looked_up,
             const Halide::ImageParam& table) const;

 private:
  // From this width on, a GPU thread is short of instructions, not of bandwidth.
  static constexpr int kManyLanes = 8;

  void apply_on_cpu(const Halide::Pipeline& pipeline, const Halide::Func& output) const;
  void apply_on_cpu(const Halide::Pipeline& pipeline, const Halide::Func& output,
                    Halide::Func sharpened, const Halide::ImageParam& table) const;
  void vectorize_rows(const Halide::Pipeline& pipeline, const Halide::Var& element) const;
  void apply_on_gpu(const Halide::Pipeline& pipeline, Halide::Func output,
                    Halide::Func values) const;
  void share_table(Halide::ImageParam table, const Halide::Func& output) const;
  int threads_down() const;

  Halide::ImageParam input_;
  Halide::Expr step_;
  Patch patch_;
  Halide::Target target_;
  Halide::Func padded_{"padded"};
};

}  // namespace autokernel::schedules
