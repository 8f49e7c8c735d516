// Weights that a session's options supply in place of the model's, as AddInitializer does.
#pragma once

#include "src/adapters/onnx/model.h"
#include "src/adapters/onnxruntime/ort.h"

namespace autokernel::onnx {

// A flag for each value. A provider is shown the model's data for these, which is the wrong data.
std::vector<bool> supplied_weights(const Model& model, const Ort::SessionOptions& options);

}  // namespace autokernel::onnx
