// Runs a graph on a device, and on the CPU if that fails.
#pragma once

#include "src/graph/runner.h"

namespace autokernel::graph {

// What all of a model's graphs run on.
struct Engines {
  // `options.fallback` says whether the CPU may take over.
  explicit Engines(const ContextOptions& options, Allowances allowed = {});

  Engine cpu;
  std::unique_ptr<Engine> gpu;
  bool falls_back;
  std::string fallback_reason;  // Why there is no GPU, if one was asked for.
};

class Executor {
 public:
  Executor(Graph graph, std::shared_ptr<Engines> engines);

  // Gives the reason if the CPU took over from the GPU.
  std::string run(const Request& request);

 private:
  void run_on_cpu(const Request& request);

  const std::shared_ptr<Engines> engines_;
  Prepared prepared_;
  Runner on_cpu_;
  std::optional<Runner> on_gpu_;
};

}  // namespace autokernel::graph
