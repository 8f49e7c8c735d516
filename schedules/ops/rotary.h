#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

// `output` is a copy of `pairs`, (member, pair, ...). Both members are computed before either is
// written, so it may be the input.
void schedule_pairs(const Halide::Pipeline& pipeline, Halide::Func pairs, Halide::Func output,
                    const Halide::ImageParam& input, const Buffers& tables,
                    const Halide::Target& target);

// The same on CUDA, where the pairs, and the tables' elements, are whole vectors.
void schedule_pairs_in_vectors(Halide::Func pairs, Halide::Func output,
                               const Halide::ImageParam& input, const Buffers& tables);

}  // namespace autokernel::schedules
