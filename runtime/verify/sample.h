#pragma once

#include <random>

#include "verify/expectation.h"

namespace autokernel::runtime {

// One of an op's example calls, with seeded data on the host and on the context's device.
class Sample {
 public:
  Sample(std::shared_ptr<Context> context, BoundCall call, std::mt19937& random);

  // The call with tensors on the device.
  const BoundCall& call() const { return on_device_; }

  // Gives the outputs their old values again.
  void reset_outputs();

  // Compares the outputs with the reference, and the gaps in them with what they held before.
  void check_outputs();

 private:
  struct Operand {
    int index;
    std::vector<uint8_t> bytes;  // Up to the tensor's last byte.
    Memory::Owned device;        // Of exactly that size, so that memory checkers see an overrun.
  };

  // The operand's memory as plain bytes.
  Tensor device_bytes(const Operand& operand) const;

  std::shared_ptr<Context> context_;
  BoundCall on_host_;
  BoundCall on_device_;
  std::vector<Operand> operands_;
  std::optional<Expectation> expectation_;
};

}  // namespace autokernel::runtime
