// Lets ONNX Runtime keep tensors on NVIDIA's GPUs, which its CPU build cannot do by itself.
#pragma once

#include <map>
#include <mutex>

#include "autokernel/autokernel.hpp"
#include "src/onnxruntime/ort.h"

namespace autokernel::onnx {

// One GPU's memory. What is given back is kept, because freeing it would wait for the device.
class CudaAllocator : public OrtAllocator {
 public:
  CudaAllocator(int32_t index, uint32_t vendor);

  int32_t index() const { return index_; }
  const OrtMemoryInfo* info() const { return info_; }

  // On the default stream. The first use opens it.
  Context context();

 private:
  void* allocate(size_t bytes);
  void release(void* memory);

  int32_t index_;
  Ort::MemoryInfo info_;
  std::recursive_mutex mutex_;
  std::optional<Context> context_;
  std::multimap<int64_t, DeviceTensor> idle_;  // By size.
  std::map<void*, DeviceTensor> lent_;
};

using CudaAllocators = std::vector<std::unique_ptr<CudaAllocator>>;

// One for each GPU that can be used. ONNX Runtime copies whatever memory is not described alike.
CudaAllocators cuda_allocators(bool names_vendor);

// Copies to, from and between those GPUs. ONNX Runtime releases it.
OrtDataTransferImpl* new_cuda_transfer(const CudaAllocators& gpus);

}  // namespace autokernel::onnx
