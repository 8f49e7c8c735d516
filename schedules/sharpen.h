#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

// An image is (element, row, plane, batch). An interleaved row is a flat run of elements, in which
// a pixel's neighbour is `step` elements away; a planar one has a step of 1.
class SharpenSchedule {
 public:
  // `wide` asks a GPU for rows of whole, aligned vectors.
  SharpenSchedule(Halide::ImageParam input, Halide::Expr step, bool wide, Halide::Target target);

  // The input, safe to read a pixel beyond each edge. Rows repeat; beyond a row's ends the values
  // mean nothing.
  Halide::Func padded() const { return padded_; }

  void apply(const Halide::Pipeline& pipeline, const Halide::Func& output) const;

  // For an output that looks `sharpened` up in `table`, which is (entry, channel, plane).
  void apply(const Halide::Pipeline& pipeline, const Halide::Func& output, Halide::Func sharpened,
             const Halide::ImageParam& table) const;

 private:
  void vectorize_rows(const Halide::Pipeline& pipeline, const Halide::Var& element) const;
  void apply_on_gpu(const Halide::Pipeline& pipeline, Halide::Func output) const;

  Halide::ImageParam input_;
  Halide::Expr step_;
  bool wide_;
  Halide::Target target_;
  Halide::Func padded_{"padded"};
};

}  // namespace autokernel::schedules
