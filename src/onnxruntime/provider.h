// One session's execution provider.
#pragma once

#include "src/graph/executor.h"
#include "src/onnxruntime/settings.h"

namespace autokernel::onnx {

class Provider : public OrtEp {
 public:
  // With `cuda_device`, ONNX Runtime keeps the partitions' inputs and outputs on that GPU.
  Provider(const OrtSessionOptions* options, const OrtLogger* logger, const char* cuda_device);

 private:
  struct Partition;

  void claim(const OrtGraph* source, OrtEpGraphSupportInfo* support) const;
  void tell(ak_node_event_kind kind, const graph::Node& node, const char* where,
            const std::string& detail, double seconds = 0) const;
  const char* backend_name() const;

  Settings settings_;
  bool has_gpu_tensors_;
  Ort::Logger logger_;
  std::shared_ptr<graph::Engines> engines_;
};

}  // namespace autokernel::onnx
