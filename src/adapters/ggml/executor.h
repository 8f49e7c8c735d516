#pragma once

#include <list>
#include <map>
#include <unordered_map>

#include "src/adapters/ggml/devices.h"
#include "src/adapters/ggml/gpu_calls.h"
#include "src/adapters/ggml/rotation.h"

namespace autokernel::ggml {

// Runs graphs on a GPU, or on some threads. A graph that comes again is not planned again.
class Executor {
 public:
  Executor(Device& device, int threads);

  // False if `is_cancelled`, which may be null, said so between two ops. A recorded graph is one.
  bool run(const ggml_cgraph& graph, ggml_abort_callback is_cancelled, void* user);

 private:
  struct Step {
    const Plan* plan;
    std::vector<ak_address> addresses;
    Rotation* fills;                          // Before the call; null for none.
    const ggml_tensor* round_trip = nullptr;  // In place of a plan.
  };

  struct Program {
    // False if it was cancelled.
    bool enqueue(ggml_abort_callback is_cancelled, void* user);

    std::vector<Step> steps;
    std::list<Rotation> rotations;
    GpuCalls::Memory memory;
    bool has_run = false;
    std::optional<Sequence> recorded;
  };

  Program translate(const ggml_cgraph& graph);
  const Plan& plan_for(const Call& call);
  void record(Program& program) const;

  ggml_backend_dev_t device_;
  Context context_;
  std::optional<GpuCalls> gpu_;
  std::unordered_map<std::string, Plan> plans_;  // Layers share them.
  std::unordered_map<uint64_t, Program> programs_;
  size_t steps_ = 0;  // Of all programs.
};

}  // namespace autokernel::ggml
