// Runs an elementwise program over tiles, so that choosing each step's function costs little.
#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

struct InterpreterStages {
  // (x, y, slot, batch, batch). Each update but the last loads an input, and that runs the steps.
  Halide::Func slots{"slots"};
  Halide::Func word{"word"}, number{"number"};  // Each step's.
};

void schedule_interpreter(const Halide::Pipeline& pipeline, const InterpreterStages& stages,
                          const Halide::Func& output, const Halide::Target& target);

// Its parts. They schedule the output and the slots.
void interpreter_on_cpu(const Halide::Pipeline&, Halide::Func slots, Halide::Func output,
                        const Halide::Target&);
void interpreter_on_gpu(const Halide::Pipeline&, Halide::Func slots, Halide::Func output,
                        const Halide::Target&);

struct AccumulatorStages {
  static constexpr int kRegisters = 2;

  // (x, register or slot, y, batch, batch). Its last update is over (phase, step).
  Halide::Func values{"values"};
  Halide::Func word{"word"}, number{"number"};
};

// For CUDA: dimension 0 of the output and of the `inputs` is in whole vectors. The output reads
// `stage` at its own point.
void schedule_in_vectors(const Halide::Pipeline& pipeline, const Buffers& inputs,
                         Halide::Func stage, const Halide::Func& output);

// For CUDA.
void schedule_accumulator(const Halide::Pipeline& pipeline, const AccumulatorStages& stages,
                          const Halide::Func& output);

}  // namespace autokernel::schedules
