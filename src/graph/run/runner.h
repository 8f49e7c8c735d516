// Runs a program on the caller's tensors, wherever they lie.
#pragma once

#include "src/graph/run/binding_pool.h"
#include "src/graph/run/engine.h"

namespace autokernel::graph {

// A call, with the outputs that it has been given so far. A second try uses those again.
struct Request {
  const ak_network_call& call;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs{};
  bool may_have_written = false;  // To memory that a second try would read.
};

class Runner {
 public:
  Runner(std::unique_ptr<const Program> program, std::shared_ptr<Engine> engine)
      : engine_(std::move(engine)), program_(std::move(program)), bindings_(*program_) {}

  const Program& program() const { return *program_; }

  // Does ahead what a first run would do besides its kernels. Open extents are taken to be 1.
  void warm_up();

  // Several threads may call these at once. `device` holds any tensors that are not on the host.
  std::vector<Tensor> infer(const std::vector<Tensor>& inputs, const Context& device);
  void run(Request& request, const Context& device);

 private:
  std::shared_ptr<Engine> engine_;
  std::unique_ptr<const Program> program_;
  BindingPool bindings_;
};

}  // namespace autokernel::graph
