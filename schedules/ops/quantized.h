// What quantised ops need, besides dots.h and gemm.h.
#pragma once

#include "schedules/ops/dots.h"

namespace autokernel::schedules {

// What an epilogue works out before the tasks start, and its usual cases.
struct QuantizedTerms {
  std::vector<Halide::Func> scalars;
  std::vector<Halide::Func> vectors;
  Buffers buffers;
  std::vector<Case> usual;
};

// It comes after the other steps.
void schedule_terms(const Halide::Pipeline& pipeline, const QuantizedTerms& terms,
                    const Halide::Target& target);

// A depthwise convolution's input as its sums take it, whose last update reads `input`.
struct DepthwiseStages {
  Halide::Func staged;
  Halide::Func
      taps;  // Undefined if the weights are read as they are. Each line is then staged apart.
  Halide::Func sums, output;
  Halide::ImageParam input;
  Expr task_channels, task_lines;
  std::vector<Expr> usual_windows;
  std::vector<Case> usual_inputs;
};

void schedule_quantized_depthwise(const Halide::Pipeline& pipeline, DepthwiseStages stages,
                                  const QuantizedTerms& terms, const Halide::Target& target);

// For generators/range.cpp.
void schedule_ranges(const Halide::Pipeline& pipeline, const Halide::ImageParam& input,
                     Halide::Func shares, Halide::Func range, Halide::Func ends);

void schedule_ranges_on_gpu(const Halide::ImageParam& input, Halide::Func shares,
                            Halide::Func range, Halide::Func ends);

// For the scalars of generators/dynamic_quantize.cpp.
void schedule_steps_on_gpu(Halide::Func range, const std::vector<Halide::Func>& results);

// CUDA's compilers would fuse an ieee::mul() with the sum after it.
void round_each_product(const Halide::Pipeline& pipeline);

// For QuantizedEpilogue::gather_columns().
void schedule_columns_on_gpu(Halide::Func columns, const Halide::Target& target);

void schedule_column_sums(Halide::Func sums);

}  // namespace autokernel::schedules
