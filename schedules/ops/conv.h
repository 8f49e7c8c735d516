// Convolution on gemm's steps: filters are the columns, pixels the rows, and a patch the depth.
#pragma once

#include "schedules/ops/gemm.h"

namespace autokernel::schedules {

// For operands that are not negative, which spares the fix-ups.
inline Expr quotient(const Expr& a, const Expr& b) {
  return Halide::cast<int>(Halide::cast<uint32_t>(a) / max(Halide::cast<uint32_t>(b), 1));
}

// The same, in a form that a CPU has vectors for. In doubles, it is exact for any 32-bit operands.
inline Expr quotient(const Expr& a, const Expr& b, const Halide::Target& target) {
  if (target.has_gpu_feature()) return quotient(a, b);
  return Halide::cast<int>((Halide::cast<double>(a) + 0.5F) / max(b, 1));
}

// Promises that `index` is below `extent`, and not negative.
inline Expr within(const Expr& index, const Expr& extent) {
  return unsafe_promise_clamped(index, 0, extent - 1);
}

struct ConvOperands {
  // (channel, x, y, image, group). With GemmTuning::direct, dimension 0 runs along a whole row,
  // whose pixels are `pixel_step` apart.
  Halide::ImageParam input;
  Halide::ImageParam weights;  // (channel, x, y, filter, group), or filters_in_panels() of that.
  Expr channels;
  WindowAxis across, down;
  Expr pixel_step;
  Expr task_rows;
  Expr slices;
  MatmulTypes types;
  Element stored_weights;
  bool pads_channels;  // On a GPU: to whole vectors, in copies of both operands.
  Expr units;          // A GPU's multiprocessors.
};

class ConvSchedule {
 public:
  virtual ~ConvSchedule() = default;

  // The input, with zeros around each image.
  virtual Halide::Func padded() const = 0;

  // At each (filter, row, batch, group), the sum over (channel, x, y) of the weights times
  // `patches`, which is over those three and (row, batch, group). `place` is each row's pixel.
  virtual Halide::Func product(Halide::Func place, Halide::Func patches,
                               std::vector<Halide::Var> at, Expr filters, Expr rows) = 0;

  // As GemmSchedule's.
  virtual Expr finished_in_steps(const Finishing& /*how*/) { return {}; }

  // As the output holds it.
  virtual Expr narrowed(const Expr& value) const { return value; }

  virtual void apply(const Halide::Pipeline& pipeline, const GemmStages& stages) = 0;
};

std::unique_ptr<ConvSchedule> conv_on_cpu(const ConvOperands&, const GemmTuning&,
                                          const Halide::Target&);
std::unique_ptr<ConvSchedule> conv_on_gpu(const ConvOperands&, const GemmTuning&,
                                          const Halide::Target&);

// (filter within its panel, place in the patch, panel, group). The last panel repeats the last
// filter.
Halide::Func filters_in_panels(const Halide::ImageParam& weights, const Expr& width);

void fill_filter_panels(const Halide::Pipeline& pipeline, Halide::Func panels);

}  // namespace autokernel::schedules
