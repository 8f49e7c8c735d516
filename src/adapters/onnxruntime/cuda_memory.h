// Lets ONNX Runtime keep tensors on NVIDIA's GPUs, which its CPU build cannot do by itself.
#pragma once

#include <map>
#include <mutex>

#include "autokernel/autokernel.hpp"
#include "src/adapters/onnxruntime/ort.h"

namespace autokernel::onnx {

// One GPU's memory. What is given back is kept, because freeing it would wait for the device: up to
// twice as much as was ever in use.
class CudaAllocator : public OrtAllocator {
 public:
  CudaAllocator(int32_t index, uint32_t vendor);

  int32_t index() const { return index_; }
  const OrtMemoryInfo* info() const { return info_; }

  // On the default stream. The first use opens it.
  Context context();

  // ONNX Runtime does not say for which session it copies, and copies a bound input before any run.
  // So each copy waits for every session's stream, for as long as the result of this call lasts.
  std::shared_ptr<Context> copy_after(void* stream);
  void wait_for_streams();

 private:
  void* allocate(size_t bytes);
  void release(void* memory);

  int32_t index_;
  Ort::MemoryInfo info_;
  std::recursive_mutex mutex_;
  std::optional<Context> context_;
  std::multimap<int64_t, DeviceTensor> idle_;  // By size.
  std::map<void*, DeviceTensor> lent_;
  int64_t idle_floats_ = 0, lent_floats_ = 0, most_lent_floats_ = 0;
  std::vector<std::weak_ptr<Context>> streams_;
};

using CudaAllocators = std::vector<std::unique_ptr<CudaAllocator>>;

// One for each GPU that can be used. ONNX Runtime copies whatever memory is not described alike.
CudaAllocators cuda_allocators(bool names_vendor);

// Copies to, from and between those GPUs. ONNX Runtime releases it.
OrtDataTransferImpl* new_cuda_transfer(const CudaAllocators& gpus);

}  // namespace autokernel::onnx
