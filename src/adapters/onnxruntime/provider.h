// One session's execution provider.
#pragma once

#include <set>

#include "src/adapters/onnx/model.h"
#include "src/adapters/onnxruntime/cuda_memory.h"
#include "src/adapters/onnxruntime/devices.h"
#include "src/adapters/onnxruntime/settings.h"

namespace autokernel::onnx {

class Provider : public OrtEp {
 public:
  // With `gpu`, ONNX Runtime keeps the partitions' inputs and outputs there.
  Provider(const OrtSessionOptions* options, const OrtLogger* logger, CudaAllocator* gpu);

  const Settings& settings() const { return settings_; }
  const Context& context() const { return devices_.chosen(); }
  int32_t cpu_threads() const { return devices_.cpu.device().compute_units; }
  bool has_gpu_tensors() const { return has_gpu_tensors_; }

  // A flag for each value: whether the session's options supply it.
  std::vector<bool> supplied_in(const Model& model) const;

  // Whether ONNX Runtime holds each run to the shape that is declared for this value.
  bool is_checked(const std::string& input) const;

  Network compile(const Graph& graph) const;

  void tell(ak_node_event_kind kind, const Node& node, const char* where, const std::string& detail,
            double seconds = 0) const;

 private:
  void claim(const OrtGraph* source, OrtEpGraphSupportInfo* support);
  void tell_of_replaced(const Model& model);
  bool takes_constants(const Model& model, const std::vector<int>& partition) const;

  Ort::SessionOptions options_;
  Settings settings_;
  bool has_gpu_tensors_;
  Ort::Logger logger_;
  Devices devices_;
  std::map<std::string, bool> checked_inputs_;
  std::set<std::pair<std::string, std::string>> declined_;  // The main graph's, by name and op.
  std::shared_ptr<Context> stream_;  // While it lasts, ONNX Runtime's copies wait for it.
};

}  // namespace autokernel::onnx
