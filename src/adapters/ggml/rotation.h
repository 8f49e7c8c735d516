#pragma once

#include "src/adapters/ggml/host.h"

namespace autokernel::ggml {

// The cosines and sines of a ROPE node. All layers mostly have the same.
class Rotation {
 public:
  // The tables are on the `gpu`, unless that is null.
  Rotation(const ggml_tensor& node, const Context* gpu);

  bool serves(const ggml_tensor& node) const;

  // Whether the graph's own nodes compute the positions or the factors.
  bool follows_nodes() const;

  // From the positions as they are now.
  void fill();

  // (token, 1, pair)
  Tensor table(bool of_sines) const;

 private:
  const ggml_tensor* node_;
  int64_t tokens_, pairs_;
  std::vector<float> tables_;
  const Context* gpu_;
  std::optional<DeviceTensor> on_gpu_;
};

}  // namespace autokernel::ggml
