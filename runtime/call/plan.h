#pragma once

#include "runtime/call/dependencies.h"
#include "runtime/call/route.h"

namespace autokernel::runtime {

// Everything about a call but its addresses, and the policy for when the device fails it.
class Plan {
 public:
  Plan(std::shared_ptr<Context> context, BoundCall call, const char* variant);

  // Throws unless the context's own device has kernels for the call.
  static void check_support(Context& context, const BoundCall& call, const char* variant);

  const Context& context() const { return *context_; }
  const BoundCall& call() const { return call_; }
  const std::vector<Step>& steps() const { return route_->program().steps; }
  size_t scratch_bytes() const { return route_->program().scratch_bytes; }
  size_t device_bytes() const { return route_->program().device_scratch_bytes; }
  const char* shape_class() const { return route_->program().shape_class.data(); }
  uint32_t outputs_read() const { return route_->program().outputs_read; }

  // Spreads the addresses of the tensors that are present over the operands.
  Addresses by_operand(const ak_address* addresses, int32_t count) const;

  // Checks the addresses. Null unless a run at them would only launch kernels on the device.
  const Program* launches_for(const Addresses& addresses) const;

  // From each tensor's first byte to its last. Packed weights never change, and are left out.
  std::vector<MemoryAccess> accesses_at(const Addresses& addresses) const;

  // `scratch` is null, or holds scratch_bytes(). `report` may be null.
  void run(const Addresses& addresses, void* scratch, ak_report* report) const;

 private:
  // What a run checks of each tensor that is present.
  struct Present {
    int operand;
    const ak_operand* schema;
    const Tensor* tensor;
    Reach reach;
  };

  // Returns whether the call is in place.
  bool check_addresses(const Addresses& addresses) const;
  const Route& device_route(const Addresses& addresses) const;
  bool may_fall_back(const Error& error) const;
  void run_on_cpu(const Route& route, const Addresses& addresses, void* scratch, const char* reason,
                  ak_report* report) const;

  std::shared_ptr<Context> context_;
  BoundCall call_;
  PlanRequest request_;
  std::vector<Present> present_;
  std::optional<Route> route_;
  std::string fallback_reason_;  // Set when `route_` is on the CPU in place of a device.

  // Made by the first run whose addresses are less aligned than those that were prepared.
  mutable std::mutex unaligned_mutex_;
  mutable std::optional<Route> unaligned_route_;
};

// The addresses in the call's own tensors.
Addresses addresses_of(const BoundCall& call);

// Checks where the call's tensors are, and asks for the context's own device.
PlanRequest request_for(const Context& context, const BoundCall& call, const char* variant);

}  // namespace autokernel::runtime

struct ak_plan {
  autokernel::runtime::Plan plan;
};
