// Some of a model's nodes, which ONNX Runtime runs as one.
#pragma once

#include "src/onnxruntime/provider.h"
#include "src/onnxruntime/stock_session.h"

namespace autokernel::onnx {

// As ak_thread_pool's function: the pool of the session whose partition this thread is running.
void session_parallel_for(void* user, int32_t count, void (*task)(void*, int32_t), void* closure);

class Partition : public OrtNodeComputeInfo {
 public:
  Partition(const Provider& provider, const OrtGraph* source, const OrtNode* fused);

 private:
  void compute(const Ort::KernelContext& run);
  void run_ours(const Ort::KernelContext& run, bool& has_outputs);
  // False if ONNX Runtime cannot run it either.
  bool run_stock(const Ort::KernelContext& run);

  graph::Executor& executor_for(const Ort::KernelContext& run);
  Tensor input_of(const Ort::KernelContext& run, size_t index) const;
  void* output_of(const Ort::KernelContext& run, size_t index, const Shape& shape) const;
  void tell_of_fallback(const char* where, const std::string& reason);

  const Provider& provider_;
  graph::Node whole_;
  int opset_;
  std::vector<size_t> fed_inputs_;  // The fused node's inputs that are not constants.
  // Set if ONNX Runtime holds the constants, and gives them to each run as inputs.
  std::optional<graph::Graph> lent_;

  graph::ForkSafeMutex mutex_;  // For making these two.
  std::optional<graph::Executor> executor_;
  std::optional<StockSession> stock_;
  std::atomic<bool> has_fallen_back_ = false;
};

}  // namespace autokernel::onnx
