#pragma once

#include "src/adapters/ggml/host.h"

namespace autokernel::ggml {

// The cosines and sines of a ROPE node. All layers mostly have the same.
class Rotation {
 public:
  explicit Rotation(const ggml_tensor& node);

  bool serves(const ggml_tensor& node) const;

  // From the positions as they are now.
  void fill();

  // (token, 1, pair)
  Tensor table(bool of_sines) const;

 private:
  const ggml_tensor* node_;
  int64_t tokens_, pairs_;
  std::vector<float> tables_;
};

}  // namespace autokernel::ggml
