#pragma once

#include <random>

#include "src/verify/expectation.h"

namespace autokernel::verify {

// One of an op's example calls, with seeded data on the host and on the context's device.
class Sample {
 public:
  Sample(Context context, const ak_op& op, const ak_arguments& outline, std::mt19937& random);

  // With tensors on the device. Its attributes are the outline's.
  const Arguments& arguments() const { return on_device_; }

  // Gives the outputs their old values again.
  void reset_outputs() const;

  // Compares the outputs with the reference, and the gaps in them with what they held before.
  void check_outputs() const;

 private:
  struct Operand {
    Tensor on_host;
    std::vector<uint8_t> bytes;  // Up to the tensor's last byte.
    DeviceTensor device;         // Of exactly that size, so that memory checkers see an overrun.
  };

  // `valid_indices` is the extent of the axis that it holds indices of, or 0.
  Tensor add(const ak_tensor& outline, int64_t valid_indices, std::mt19937& random);
  const Operand& output(int index) const {
    return operands_[operands_.size() - op_.output_count + index];
  }

  Context context_;
  const ak_op& op_;
  Arguments on_device_;
  std::vector<Operand> operands_;  // Those that are present.
  std::optional<Expectation> expectation_;
};

}  // namespace autokernel::verify
