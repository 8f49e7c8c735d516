// Weights in one of GGUF's encodings, checked.
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

// Packed, they are the words of all panels, and then their f16 scales.
class GgufWeights {
 public:
  // The call's first attribute names the encoding.
  GgufWeights(const ak_op_call& call, int32_t place);

  int64_t depth() const { return blocks * encoding.weights; }
  Tensor storage() const;
  void pack(Planner& planner, const std::string& types, int32_t destination) const;

  // Gives a launch the packed form, which is made in the temporary if it must be. Returns the
  // bytes of that which are taken.
  int64_t read(Planner& planner, Launch& launch) const;

  const contract::Encoding& encoding;
  Tensor tensor;
  int64_t columns = 0, blocks = 0;

 private:
  uint32_t layout() const;
  void describe(Launch& launch, int32_t place) const;

  int32_t place_;
};

}  // namespace autokernel::ops
