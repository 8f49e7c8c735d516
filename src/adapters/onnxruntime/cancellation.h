// Lets a partition see RunOptions' terminate flag, which ONNX Runtime itself reads only between
// nodes.
#pragma once

#include "src/adapters/onnxruntime/ort.h"

namespace autokernel::onnx {

// The options of the run that this thread starts, or null once it has ended.
void watch_run(const OrtRunOptions* options);

bool is_run_cancelled();

}  // namespace autokernel::onnx
