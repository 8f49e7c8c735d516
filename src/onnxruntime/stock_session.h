// A partition on ONNX Runtime's own kernels, for a run that ours refuse after we have claimed it.
#pragma once

#include "src/graph/graph.h"
#include "src/onnxruntime/ort.h"

namespace autokernel::onnx {

class StockSession {
 public:
  // The graph's constants must be among its inputs. Throws if ONNX Runtime lacks a kernel.
  StockSession(const graph::Graph& graph, int opset, int threads);

  // Values are on the host, in the order of the graph's inputs and outputs.
  std::vector<Ort::Value> run(const std::vector<const OrtValue*>& inputs) const;

 private:
  Ort::Env environment_;  // The process's one.
  Ort::Session session_{nullptr};
  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
};

}  // namespace autokernel::onnx
