// The schedules of preprocess on a CPU.
#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

// For (channel, x, y) with any strides: tasks of rows, and vectors along x, or along y if turned.
void schedule_frame_output(Halide::Func output, bool is_turned, const Halide::Target& target);

struct FramePairs {
  Halide::Func columns{"columns"}, rows{"rows"}, starts{"starts"};
  Halide::Func near{"near"},
      far{"far"};  // (byte, x, y, line): words that are copied out. `far` is chroma.
  Halide::Func resized{"resized"};
};

// The planes' rows are dense. `alternates` is for YUV: whether U and V share a plane.
void schedule_frame_pairs(const Halide::Pipeline& pipeline, FramePairs stages, Buffers planes,
                          const Halide::Expr& alternates, bool is_turned,
                          const Halide::Target& target);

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
