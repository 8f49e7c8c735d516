#include "src/graph/runner.h"

#include <chrono>

namespace autokernel::graph {
namespace {

// One run of a program.
class Execution {
 public:
  Execution(const Graph& graph, const Program& program, Engine& engine, const Request& request)
      : graph_(graph),
        program_(program),
        engine_(engine),
        request_(request),
        inputs_(request.inputs),
        workspace_(engine.workspace(program.workspace_bytes)) {
    for (const Ref& output : program.outputs)
      outputs_.push_back(request.output(outputs_.size(), shape_of(output)));
  }

  void run() {
    const Context& context = engine_.context();
    if (engine_.on_cpu()) copy_overwritten_inputs();
    for (size_t i = 0; i < program_.inputs.size() && !engine_.on_cpu(); ++i) {
      if (!program_.inputs[i].is_known())
        start_copy(context, request_.inputs[i], located(program_.inputs[i]));
    }
    std::vector<NodeRun> runs;
    if (request_.report) {
      runs = timed_runs();
    } else if (!replay()) {
      take_steps();
    }
    // A fault must show before any result is copied over the caller's memory on the host.
    if (!request_.is_on_gpu) context.synchronize();
    stop_if_cancelled();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Ref& output = program_.outputs[i];
      if (engine_.on_cpu() && !output.is_known()) continue;
      Tensor destination(outputs_[i], output.dtype, shape_of(output));
      if (request_.is_on_gpu) destination.device = workspace_->device;
      start_copy(context, output.is_known() ? Tensor(output) : located(output), destination);
    }
    if (request_.is_on_gpu) context.synchronize();
    for (const NodeRun& each : runs) request_.report(each);
  }

 private:
  using Addresses = std::array<ak_address, AK_MAX_OPERANDS>;

  ak_address start_of(const Block& block) const {
    if (engine_.on_cpu() && block.input != kAbsent) return {inputs_[block.input].data, 0};
    if (engine_.on_cpu() && block.output != kAbsent) return {outputs_[block.output], 0};
    return {workspace_->data, block.offset};
  }

  Tensor located(const Ref& value) const {
    Tensor tensor = value;
    const ak_address start = start_of(*value.block);
    tensor.data = start.data;
    tensor.byte_offset += start.byte_offset;
    tensor.device = workspace_->device;
    return tensor;
  }

  // A recurrent state may be bound as both an input and an output.
  void copy_overwritten_inputs() {
    for (Tensor& input : inputs_) {
      for (size_t i = 0; i < outputs_.size(); ++i) {
        const auto start = reinterpret_cast<uintptr_t>(input.data);
        const auto other = reinterpret_cast<uintptr_t>(outputs_[i]);
        if (start >= other + dense_bytes(program_.outputs[i]) ||
            other >= start + dense_bytes(input))
          continue;
        input = copies_.emplace_back(Array::copy_of(input));
        break;
      }
    }
  }

  void stop_if_cancelled() const {
    if (!request_.is_cancelled || !request_.is_cancelled()) return;
    engine_.context().synchronize();
    throw Cancelled();
  }

  void take_steps() const {
    // A GPU's queue is not worth draining, but a CPU behind OpenCL may take minutes over one.
    const bool waits =
        request_.is_cancelled && !engine_.on_cpu() && engine_.context().device().is_gpu == 0;
    for (size_t i = 0; i < program_.steps.size(); ++i) {
      if (waits && i % 8 == 7) engine_.context().synchronize();
      stop_if_cancelled();
      const Step& step = program_.steps[i];
      naming(graph_.nodes[step.node], [&] { take(step, nullptr); });
    }
  }

  ak_planned_run planned(const Step& step, Addresses& addresses) const {
    int32_t count = 0;
    for (const auto& [block, address] : step.operands) {
      const ak_address start = block->known ? ak_address{address.data, 0} : start_of(*block);
      addresses[count++] = {start.data, start.byte_offset + address.byte_offset};
    }
    return {step.plan.get(), addresses.data(), count};
  }

  void take(const Step& step, Report* report) const {
    Addresses addresses;
    const ak_planned_run run = planned(step, addresses);
    check(ak_run(run.plan, run.addresses, run.address_count, nullptr, 0, report));
  }

  // From the second run on, since shapes that never come again would not repay the recording.
  bool replay() const {
    if (engine_.context().device().backend != AK_BACKEND_CUDA) return false;
    Replay& replay = program_.replay;
    if (std::exchange(replay.workspace, workspace_->data) != workspace_->data) {
      replay.sequence.reset();
      return false;
    }
    if (!replay.sequence) {
      std::vector<Addresses> addresses(program_.steps.size());
      std::vector<ak_planned_run> runs;
      runs.reserve(addresses.size());
      for (const Step& step : program_.steps) runs.push_back(planned(step, addresses[runs.size()]));
      replay.sequence.emplace(engine_.context(), runs);
    }
    replay.sequence->run();
    return true;
  }

  std::vector<NodeRun> timed_runs() const {
    std::vector<NodeRun> runs;
    runs.reserve(graph_.nodes.size());
    for (const Node& node : graph_.nodes)
      runs.push_back({node, program_.fates[runs.size()].is_folded ? "plan" : "view", "", 0});
    for (const Step& step : program_.steps) {
      stop_if_cancelled();
      naming(graph_.nodes[step.node], [&] { time(step, runs[step.node]); });
    }
    for (size_t i = 0; i < runs.size(); ++i) {
      const NodeRun& lead = runs[program_.fates[i].lead];
      if (&lead == &runs[i]) continue;
      runs[i].where = lead.where;
      runs[i].kernels = "fused into " + lead.node.name;
    }
    return runs;
  }

  void time(const Step& step, NodeRun& run) const {
    Report report;
    const auto start = std::chrono::steady_clock::now();
    take(step, &report);
    engine_.context().synchronize();
    run.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    run.where = ak_backend_name(report.backend);
    run.kernels += concat(run.kernels.empty() ? "" : ", ", report.kernel);
  }

  const Graph& graph_;
  const Program& program_;
  Engine& engine_;
  const Request& request_;
  std::vector<Tensor> inputs_;
  std::vector<Array> copies_;
  std::shared_ptr<DeviceTensor> workspace_;
  std::vector<void*> outputs_;
};

size_t freed_bytes(const Constants& constants) {
  size_t bytes = 0;
  for (const auto& constant : constants)
    bytes += constant && !constant->block->packed.empty() ? constant->block->bytes : 0;
  return bytes;
}

}  // namespace

Array on_the_host(const Context& context, const Tensor& dense) {
  Array copy(dense.dtype, shape_of(dense));
  context.copy(dense, copy);
  return copy;
}

void Runner::run(const Request& request) {
  engine_.refuse_forked_child();
  const std::shared_ptr<const Program> program = program_for(request.inputs);
  const auto turn = engine_.turn();
  Execution(prepared_.graph, *program, engine_, request).run();
}

std::shared_ptr<const Program> Runner::program_for(std::vector<Tensor> inputs) {
  std::string key;
  std::vector<Array> copies;
  for (size_t i = 0; i < inputs.size(); ++i) {
    key += shape_text(inputs[i]);
    if (!prepared_.needed[prepared_.graph.inputs[i]] || is_empty(inputs[i])) continue;
    if (inputs[i].device.device_type != kDLCPU)
      inputs[i] = copies.emplace_back(on_the_host(engine_.context(), inputs[i]));
    key.append(element_address(inputs[i]), dense_bytes(inputs[i]));
  }
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<const Program> found = programs_.find(key)) return found;
  Program program = lower(prepared_, constants_, inputs, engine_, host_);
  // The first plan packs the weights, and frees them.
  if (!std::exchange(has_planned_, true) && freed_bytes(constants_) >= 1 << 20) trim_heap();
  return programs_.add(std::move(key), std::move(program));
}

}  // namespace autokernel::graph
