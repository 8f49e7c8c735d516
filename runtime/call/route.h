#pragma once

#include "runtime/call/program_planner.h"

namespace autokernel::runtime {

// A program, and the copies that take operands to where it runs and results back.
class Route {
 public:
  Route(Context& context, const BoundCall& call, PlanRequest request);

  const Program& program() const { return program_; }
  bool copies() const { return !staged_.empty(); }

  // `call` is the one that the route was made for. `overwrites_inputs` says that the call is in
  // place. `touched` is set once the caller's outputs may no longer hold their old values.
  void run(Context& context, const BoundCall& call, const Addresses& addresses, void* scratch,
           bool overwrites_inputs, bool& touched) const;

 private:
  struct Staged {
    int operand;
    Tensor copy;  // Its byte_offset is its place in the staging block.
  };

  void run_program(Context& context, const Addresses& addresses, void* scratch,
                   bool& touched) const;
  void copy_back(Context& context, const BoundCall& call, const Addresses& addresses, void* block,
                 bool all_or_nothing, bool& touched) const;

  bool on_device_;
  bool writes_directly_ = false;  // Some output is not staged.
  std::vector<Staged> staged_;
  size_t staging_bytes_ = 0;
  size_t first_output_byte_ = 0;
  Program program_;
};

}  // namespace autokernel::runtime
