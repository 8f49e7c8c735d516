// A partition on ONNX Runtime's own kernels, for a run that ours refuse after we have claimed it.
#pragma once

#include "src/adapters/onnx/model.h"
#include "src/adapters/onnxruntime/ort.h"

namespace autokernel::onnx {

class StockSession {
 public:
  // The model's constants must be among its inputs. Throws if ONNX Runtime lacks a kernel.
  StockSession(const Model& model, int opset, int threads);

  // Values are on the host, in the order of the model's inputs and outputs.
  std::vector<Ort::Value> run(const std::vector<const OrtValue*>& inputs) const;

  Ort::IoBinding binding() { return Ort::IoBinding(session_); }

 private:
  Ort::Env environment_;  // The process's one.
  Ort::Session session_{nullptr};
  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
};

}  // namespace autokernel::onnx
