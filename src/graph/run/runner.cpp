#include "src/graph/run/runner.h"

#include "src/graph/run/execution.h"
#include "src/graph/run/tensors.h"

namespace autokernel::graph {
namespace {

// The caller's tensors, as kernels get them: where they lie, or else by way of the workspace.
class Ports {
 public:
  Ports(const Program& program, const Context& device, const std::vector<Tensor>& inputs)
      : program_(program), device_(device), seen_(inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value& value = program.graph.values[program.graph.inputs[i]];
      const bool is_unreadable = value.is_known && !on_host(inputs[i]);
      ports_.push_back(
          {inputs[i], true, value.role == Value::kState, is_unreadable || !is_in_reach(inputs[i])});
      if (!ports_.back().is_staged) continue;
      seen_[i] = laid_out(value.type, Dims(inputs[i]));
      if (value.is_known)
        device.copy(inputs[i], seen_[i] = known_.emplace_back(value.type, Dims(inputs[i])));
    }
  }

  // What to bind to.
  const std::vector<Tensor>& seen() const { return seen_; }

  // Returns whether kernels will write to a state or an input where it lies.
  bool add_outputs(const std::vector<Tensor>& outputs, const Replays& replays) {
    const auto keeps_moving = [&](size_t port) { return replays.keeps_moving(kFirstPort + port); };
    const Footprint written(outputs);
    bool has_state = false;
    std::vector<bool> is_in_place(outputs.size());
    for (size_t i = 0; i < seen_.size(); ++i) {
      Port& port = ports_[i];
      if (port.is_written && written.meets(port.tensor))
        reject("an output overlaps the state \"",
               program_.graph.values[program_.graph.inputs[i]].name, "\"");
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const int input = program_.updated_inputs[i];
      is_in_place[i] = input != kAbsent && !ports_[input].is_staged &&
                       is_same_memory(ports_[input].tensor, outputs[i]);
      if (is_in_place[i]) ports_[input].is_written = ports_[input].is_updated = true;
    }
    for (size_t i = 0; i < ports_.size(); ++i) {
      Port& port = ports_[i];
      has_state |= port.is_written && !port.is_staged;
      port.is_staged |= keeps_moving(i) && !port.is_written && is_dense(port.tensor);
    }
    // A recurrent value may be given as both an input and an output.
    const Footprint read(inputs_that_must_last());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = outputs[i];
      ports_.push_back({output, false, true,
                        (keeps_moving(seen_.size() + i) && !is_in_place[i]) ||
                            !is_in_reach(output) || !is_dense(output) || read.meets(output)});
    }
    return has_state;
  }

  // Returns the workspace's size.
  size_t lay_out(size_t first_offset) {
    for (Port& port : ports_) {
      if (port.is_staged)
        port.offset = std::exchange(first_offset, first_offset + aligned(dense_bytes(port.tensor)));
    }
    return first_offset;
  }

  std::vector<ak_address> bases(const Tensor& workspace, void* table) const {
    std::vector<ak_address> all{{workspace.data, 0}, {table, 0}};
    for (const Port& port : ports_) {
      const Tensor bytes = span_bytes(
          port.is_staged || is_empty(port.tensor) ? stage_of(port, workspace) : port.tensor);
      all.push_back({bytes.data, bytes.byte_offset});
    }
    return all;
  }

  void copy_in(const Tensor& workspace) const {
    for (const Port& port : ports_) {
      if (port.is_staged && port.is_read) start_copy(port.tensor, stage_of(port, workspace));
    }
  }

  // A fault must show before any result is copied to the host.
  void copy_out(const Tensor& workspace, const Execution& execution, Request& request) const {
    const auto is_due = [](const Port& port) { return port.is_staged && port.is_written; };
    if (std::none_of(ports_.begin(), ports_.end(), is_due)) return;
    if (request.call.only_enqueues == 0 ||
        std::any_of(ports_.begin(), ports_.end(),
                    [&](const Port& port) { return is_due(port) && on_host(port.tensor); }))
      program_.target.context.synchronize();
    execution.stop_if_cancelled();
    request.may_have_written = true;
    for (const Port& port : ports_) {
      if (is_due(port)) start_copy(stage_of(port, workspace), port.tensor);
    }
  }

 private:
  static constexpr size_t kFirstPort = 2;  // Among the bases, after the workspace and the table.

  struct Port {
    Tensor tensor;
    bool is_read, is_written, is_staged;
    bool is_updated = false;  // An input that is also the output that follows from it.
    size_t offset = 0;
  };

  static bool is_same_memory(const Tensor& a, const Tensor& b) {
    return a.data == b.data && a.byte_offset == b.byte_offset && same_shape(a, b) && is_dense(a) &&
           is_dense(b) && !is_empty(a);
  }

  bool is_in_reach(const Tensor& tensor) const {
    return on_host(tensor) == program_.target.on_cpu();
  }

  std::vector<Tensor> inputs_that_must_last() const {
    std::vector<Tensor> tensors;
    tensors.reserve(ports_.size());
    for (const Port& port : ports_) {
      if (!port.is_updated) tensors.push_back(port.tensor);
    }
    return tensors;
  }

  static Tensor stage_of(const Port& port, const Tensor& workspace) {
    Tensor stage = laid_out(port.tensor.dtype, Dims(port.tensor));
    stage.data = workspace.data;
    stage.device = workspace.device;
    stage.byte_offset = port.offset;
    return stage;
  }

  // One on the device is only enqueued.
  void start_copy(const Tensor& source, const Tensor& destination) const {
    if (is_empty(source)) return;
    if (on_host(source) || on_host(destination)) return device_.copy(source, destination);
    strided_copy(device_, source, destination);
  }

  const Program& program_;
  const Context& device_;
  std::vector<Tensor> seen_;
  std::vector<Array> known_;
  std::vector<Port> ports_;
};

void find_outputs(const Graph& graph, const Binding& binding, Request& request) {
  const ak_network_call& call = request.call;
  if (call.output_count != static_cast<int32_t>(graph.outputs.size()))
    reject("got ", call.output_count, " outputs; expected ", graph.outputs.size());
  if (call.output_count > 0 && call.outputs == nullptr && call.allocate == nullptr)
    reject("outputs is null");
  request.outputs.reserve(graph.outputs.size());
  for (size_t i = request.outputs.size(); i < graph.outputs.size(); ++i) {
    const std::string& name = graph.values[graph.outputs[i]].name;
    const Tensor wanted = binding.output(i);
    Tensor allocated = wanted;
    if (call.allocate != nullptr)
      check(call.allocate(call.user, static_cast<int32_t>(i), &allocated));
    const Tensor output =
        checked_tensor(call.allocate != nullptr ? &allocated : call.outputs[i], name);
    if (!same_type(output.dtype, wanted.dtype) || !same_shape(output, wanted)) {
      reject("the output \"", name, "\" is ", type_name(output.dtype), " of shape ",
             shape_text(output), "; expected ", type_name(wanted.dtype), " of shape ",
             shape_text(wanted));
    }
    request.outputs.push_back(output);
  }
}

}  // namespace

void Runner::warm_up() {
  constexpr size_t kMostWarmedBytes = size_t{1} << 28;
  const Graph& graph = program_->graph;
  std::vector<Tensor> inputs;
  bool is_guess = false;
  for (const int index : graph.inputs) {
    const Value& value = graph.values[index];
    if (value.rank == AK_OPEN || value.is_known) return;
    Dims shape = value.shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == AK_OPEN) std::tie(shape[axis], is_guess) = std::pair(1, true);
    }
    inputs.push_back(laid_out(value.type, shape));
  }
  try {
    const auto turn = engine_->turn();
    const size_t bytes = bindings_.bound_to(inputs, false)->binding->schedule().workspace_bytes;
    if (!engine_->on_cpu() || bytes > kMostWarmedBytes) return;
    std::memset(engine_->workspace(bytes)->data, 0, bytes);
  } catch (const Error&) {
    if (!is_guess) throw;
  }
}

std::vector<Tensor> Runner::infer(const std::vector<Tensor>& inputs, const Context& device) {
  const auto turn = engine_->turn();
  const Ports ports(*program_, device, inputs);
  const std::shared_ptr<Bound> bound = bindings_.bound_to(ports.seen(), false);
  std::vector<Tensor> outputs(program_->graph.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = bound->binding->output(i);
  return outputs;
}

void Runner::run(Request& request, const Context& device) {
  const auto turn = engine_->turn();
  const Context& context = engine_->context();
  Ports ports(*program_, device, request.inputs);
  const std::shared_ptr<Bound> bound = bindings_.bound_to(ports.seen(), true);
  find_outputs(program_->graph, *bound->binding, request);
  const bool writes_state = ports.add_outputs(request.outputs, bound->replays);
  const std::shared_ptr<DeviceTensor> workspace =
      engine_->workspace(ports.lay_out(bound->binding->schedule().workspace_bytes));
  Execution execution(*program_, *bound, request.call,
                      ports.bases(*workspace, bound->binding->table_memory()));
  try {
    ports.copy_in(*workspace);
    request.may_have_written = writes_state;
    execution.start();
    ports.copy_out(*workspace, execution, request);
  } catch (...) {
    // What is enqueued must not outlast the memory that it uses.
    ak_synchronize(context.get());
    throw;
  }
  if (request.call.only_enqueues == 0) context.synchronize();
  execution.report();
}

}  // namespace autokernel::graph
