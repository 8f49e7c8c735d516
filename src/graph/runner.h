// Runs a graph on one engine, with a program for each set of input shapes that it meets.
#pragma once

#include <functional>

#include "src/graph/lowering.h"
#include "src/graph/program_cache.h"

namespace autokernel::graph {

struct NodeRun {
  const Node& node;
  // A back end; "plan" if it was worked out beforehand; "view" if it costs nothing.
  const char* where;
  std::string kernels;  // With commas between, or the node that it is fused into.
  double seconds;
};

struct Request {
  std::vector<Tensor> inputs;  // Dense.

  // Gives memory for an output of that shape.
  std::function<void*(size_t index, const Shape& shape)> output;

  // If set, each node is waited for, timed and reported.
  std::function<void(const NodeRun&)> report{};

  // The outputs are on the GPU, and any input may be.
  bool is_on_gpu = false;
  // If set, it is asked between steps, and can end the run with an error.
  std::function<bool()> is_cancelled{};
};

// What a run that was cancelled throws. The CPU does not take over.
struct Cancelled : Error {
  Cancelled() : Error(AK_UNAVAILABLE, "the run was cancelled") {}
};

Array on_the_host(const Context& context, const Tensor& dense);

class Runner {
 public:
  // What it refers to must outlast it.
  Runner(const Prepared& prepared, Constants constants, Engine& engine, const Context& host)
      : prepared_(prepared),
        constants_(std::move(constants)),
        engine_(engine),
        host_(host),
        programs_(engine.cached_bytes()) {}

  // Several threads may call it at once.
  void run(const Request& request);

 private:
  std::shared_ptr<const Program> program_for(std::vector<Tensor> inputs);

  const Prepared& prepared_;
  const Constants constants_;
  Engine& engine_;
  const Context& host_;
  ForkSafeMutex mutex_;
  ProgramCache programs_;
  bool has_planned_ = false;
};

}  // namespace autokernel::graph
