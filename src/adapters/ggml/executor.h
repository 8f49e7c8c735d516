#pragma once

#include <list>
#include <map>
#include <unordered_map>

#include "src/adapters/ggml/calls.h"
#include "src/adapters/ggml/rotation.h"

namespace autokernel::ggml {

// Runs graphs on some threads. A graph that comes again is not planned again.
class Executor {
 public:
  explicit Executor(int threads);

  // False if `is_cancelled`, which may be null, said so between two ops.
  bool run(const ggml_cgraph& graph, ggml_abort_callback is_cancelled, void* user);

 private:
  struct Step {
    const Plan* plan;
    std::vector<ak_address> addresses;
    Rotation* fills;  // Before the call; null for none.
  };

  struct Program {
    std::vector<Step> steps;
    std::list<Rotation> rotations;
  };

  Program translate(const ggml_cgraph& graph);
  const Plan& plan_for(const Call& call);

  Context context_;
  std::unordered_map<std::string, Plan> plans_;  // Layers share them.
  std::unordered_map<uint64_t, Program> programs_;
  size_t steps_ = 0;  // Of all programs.
};

}  // namespace autokernel::ggml
