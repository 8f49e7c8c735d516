// One session's execution provider.
#pragma once

#include "src/graph/executor.h"
#include "src/onnxruntime/cuda_memory.h"
#include "src/onnxruntime/settings.h"

namespace autokernel::onnx {

class Provider : public OrtEp {
 public:
  // With `gpu`, ONNX Runtime keeps the partitions' inputs and outputs there.
  Provider(const OrtSessionOptions* options, const OrtLogger* logger, CudaAllocator* gpu);

  const Settings& settings() const { return settings_; }
  const std::shared_ptr<graph::Engines>& engines() const { return engines_; }
  const graph::Engine& engine() const { return engines_->gpu ? *engines_->gpu : engines_->cpu; }
  bool has_gpu_tensors() const { return has_gpu_tensors_; }

  void tell(ak_node_event_kind kind, const graph::Node& node, const char* where,
            const std::string& detail, double seconds = 0) const;

 private:
  void claim(const OrtGraph* source, OrtEpGraphSupportInfo* support) const;
  bool takes_constants(const graph::Graph& graph, const std::vector<int>& partition) const;

  Ort::SessionOptions options_;
  Settings settings_;
  bool has_gpu_tensors_;
  Ort::Logger logger_;
  std::shared_ptr<graph::Engines> engines_;
  std::shared_ptr<Context> stream_;  // While it lasts, ONNX Runtime's copies wait for it.
};

}  // namespace autokernel::onnx
