// Which part of a frame goes where in preprocess's output.
#pragma once

#include "src/ops/preprocess/frame.h"

namespace autokernel::ops {

struct Geometry {
  // One of the frame's axes, and the output's that it becomes.
  struct Axis {
    int64_t start, length;  // Of the crop.
    bool is_reversed;
    int64_t outputs;
    int64_t first_output, pictured;  // Between a letterbox's bars.
  };

  // Rejects a crop outside the frame, and sizes past the limit.
  Geometry(const ak_op_call& call, const Frame& frame);

  std::array<Axis, 2> axes;  // The frame's rows, and its columns.
  bool is_transposed;
};

}  // namespace autokernel::ops
