// Convolutions of narrow groups.
#pragma once

#include "schedules/ops/conv.h"
#include "schedules/ops/reduction.h"

namespace autokernel::schedules {

using contract::kGroupQuad;

struct GroupedStages {
  Halide::Func pixels;  // (channel in its quad, x, y, image, quad of channels, quad of filters)
  Halide::Func sum;     // Over (channel in its quad, x, quad of channels, y).
  Halide::Func output;
};

// A thread has a quad of filters for some pixels of a row. The window must be three wide, with a
// stride of one or two, and dimension 0 of each buffer must be in whole quads.
void schedule_groups_on_gpu(Halide::Pipeline pipeline, GroupedStages stages, Buffers inputs,
                            const WindowAxis& across, const WindowTask& task,
                            const std::vector<Case>& usual);

}  // namespace autokernel::schedules
