// Some of a model's nodes, which ONNX Runtime runs as one.
#pragma once

#include "autokernel/fork_safe_mutex.hpp"
#include "src/adapters/onnxruntime/provider.h"
#include "src/adapters/onnxruntime/session_pool.h"
#include "src/adapters/onnxruntime/shared_values.h"

namespace autokernel::onnx {

class Partition : public OrtNodeComputeInfo {
 public:
  Partition(const Provider& provider, const OrtGraph* source, const OrtNode* fused,
            ValueSharer& sharer);

 private:
  void compute(const Ort::KernelContext& run);
  void run_ours(const Ort::KernelContext& run, bool& has_outputs);
  // False if ONNX Runtime cannot run it either.
  bool run_stock(const Ort::KernelContext& run);

  // `constant` adds one of the model's constants.
  void compile(const std::function<void(Graph&, int value)>& constant);
  void compile_taken_weights();
  const Network& network_for(const Ort::KernelContext& run);
  Tensor input_of(const Ort::KernelContext& run, size_t index) const;
  void* output_of(const Ort::KernelContext& run, size_t index, const Shape& shape) const;
  void tell_of_fallback(const char* where, const std::string& reason);

  const Provider& provider_;
  Node whole_;
  int opset_;
  SessionPool pool_;
  std::vector<size_t> fed_inputs_;  // The fused node's inputs that are not constants.
  Model model_;
  bool is_given_constants_ = true;  // ONNX Runtime keeps them, and gives them to each run.
  std::vector<Ort::Value> taken_;   // Otherwise, beside the model's values, until they are packed.
  std::vector<int> origins_;

  detail::ForkSafeMutex mutex_;  // For making these.
  std::optional<Network> network_;
  std::optional<Error> refusal_;  // As with ONNX Runtime's kernels, it is an error only if it runs.
  std::optional<StockSession> stock_;
  std::atomic<bool> has_fallen_back_ = false;
};

}  // namespace autokernel::onnx
