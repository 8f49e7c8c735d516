#pragma once

#include "autokernel/handles.hpp"

namespace autokernel::verify {

// Calls `use` with the call as the op's own functions see it, and throws what it throws.
template <class Use>
void with_op_call(const ak_op& op, const ak_arguments* arguments, Use use) {
  const auto visit = [](const ak_op_call* call, void* user) {
    return capture(call->message, [&] { (*static_cast<Use*>(user))(*call); });
  };
  check(ak_visit_call(&op, arguments, visit, &use));
}

// What an op's reference says that a call must produce.
class Expectation {
 public:
  // The call's tensors are on the host, and its outputs hold their values from before the call.
  Expectation(const ak_op& op, const ak_op_call& call);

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

}  // namespace autokernel::verify
