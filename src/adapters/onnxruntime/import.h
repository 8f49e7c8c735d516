// From ONNX Runtime's graphs and tensors to ours.
#pragma once

#include "autokernel/graph.hpp"
#include "src/adapters/onnx/model.h"
#include "src/adapters/onnxruntime/ort.h"

namespace autokernel::onnx {

std::optional<DLDataType> type_from(ONNXTensorElementDataType type);

// Undefined if ONNX has no such type.
ONNXTensorElementDataType onnx_type_of(DLDataType type);
ONNXTensorElementDataType onnx_type_of(const Value& value);

// Adds a constant of 4-bit integers, with a byte for each.
void add_nibbles(Graph& graph, const Value& value, const Ort::ConstValue& data);

// A view of a host tensor.
Tensor tensor_from(const Ort::ConstValue& value);

struct Imported {
  Model model;
  std::vector<Ort::ConstNode> nodes;        // Beside the model's.
  std::vector<Ort::ConstValueInfo> values;  // The same.
};

// With `fused`, the node that replaces the model, this lists the inputs and outputs in that node's
// order.
Imported import_graph(const Ort::ConstGraph& source, const std::vector<const ak_op*>& user_ops,
                      const OrtNode* fused = nullptr);

// Of ONNX's own domain.
int opset_of(const Ort::ConstGraph& source);

}  // namespace autokernel::onnx
