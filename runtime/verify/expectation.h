#pragma once

#include "bound_call.h"

namespace autokernel::runtime {

// What an op's reference says that a call must produce.
class Expectation {
 public:
  // The call's tensors are on the host, and its outputs hold their values from before the call.
  explicit Expectation(const BoundCall& call);

  // Throws AK_CHECK_FAILED, naming the first element that is wrong.
  void check(int output, const ak_tensor& result) const;

 private:
  struct Output {
    const char* name;
    std::vector<double> values;
    std::vector<double> bounds;
  };

  std::vector<Output> outputs_;
};

}  // namespace autokernel::runtime
