// What a GPU runs in place of a call that suits the CPU.
#pragma once

#include "src/adapters/ggml/calls.h"

namespace autokernel::ggml {

// Whether the device has kernels for the call, whose tensors may have no memory yet.
bool runs_on(const Context& gpu, Call call);

class GpuCalls {
 public:
  // All that they use is on the device, and lasts as long as `held` does.
  using Memory = std::vector<std::shared_ptr<DeviceTensor>>;

  explicit GpuCalls(Context gpu) : gpu_(std::move(gpu)) {}

  std::vector<Call> calls_for(Call call, Memory& held);

 private:
  std::vector<Call> on_decoded_weights(const Call& matmul, Memory& held);
  std::vector<Call> in_halves(Call attention, Memory& held);
  Tensor scratch(DLDataType type, const Shape& shape, Memory& held);

  Context gpu_;
  std::shared_ptr<DeviceTensor> scratch_;
};

}  // namespace autokernel::ggml
