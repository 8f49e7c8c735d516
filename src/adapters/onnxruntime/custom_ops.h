// Lets models name our own ops.
#pragma once

#include "autokernel/op.h"
#include "src/adapters/onnxruntime/ort.h"

namespace autokernel::onnx {

// The built-in ops that ONNX lacks.
std::vector<const ak_op*> image_ops();

// A domain that lasts as long as this library. It only declares the ops: the provider runs them.
OrtCustomOpDomain* domain_of(const char* name, const std::vector<const ak_op*>& ops);

}  // namespace autokernel::onnx
