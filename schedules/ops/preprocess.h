// The schedule of preprocess's rows, on a CPU.
#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

struct FrameRows {
  Halide::Func row_taps{"row_taps"}, column_taps{"column_taps"};
  Halide::Func sums{"sums"};        // (x, y): the frame's rows, blended.
  Halide::Func blended{"blended"};  // Those, with each pixel's channels side by side.
  Halide::Func resized{"resized"};  // (channel, x, y)
};

// The planes' rows are dense, or else U and V alternate. The output has any strides.
void schedule_frame_rows(const Halide::Pipeline& pipeline, FrameRows stages, Buffers planes,
                         const Halide::Target& target);

}  // namespace autokernel::schedules
