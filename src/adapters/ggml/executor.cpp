#include "src/adapters/ggml/executor.h"

#include <functional>

#include "src/adapters/ggml/buffers.h"
#include "src/adapters/ggml/round_trip.h"

namespace autokernel::ggml {
namespace {

constexpr size_t kMostSteps = 16384;
constexpr size_t kMostPlans = 512;

Context cpu_context(int threads) {
  ContextOptions options(AK_BACKEND_CPU);
  options.threads = std::clamp(threads, 1, AK_MAX_THREADS);
  return Context(options);
}

// Of all that a graph's program follows from.
uint64_t fingerprint_of(const ggml_cgraph& graph) {
  uint64_t result = weights_generation();
  const auto add = [&](const ggml_tensor* tensor) {
    const std::string_view fields(reinterpret_cast<const char*>(tensor),
                                  offsetof(ggml_tensor, name));
    result = (result ^ reinterpret_cast<uintptr_t>(tensor)) * 0x9e3779b97f4a7c15 +
             std::hash<std::string_view>()(fields);
  };
  for (int i = 0; i < graph.n_nodes; ++i) {
    const ggml_tensor& node = *graph.nodes[i];
    if (is_free(node)) continue;
    add(&node);
    result += static_cast<uint64_t>(ggml_node_get_use_count(&graph, i));
    for (const ggml_tensor* source : node.src) {
      if (source != nullptr) add(source);
    }
  }
  return result;
}

// All of a call but its addresses.
std::string signature_of(const Call& call) {
  std::string text = call.op->name;
  const auto add = [&](const auto& value) {
    text.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const auto describe = [&](const Tensor& tensor) {
    add(tensor.layout), add(tensor.dtype), add(tensor.rank);
    for (int axis = 0; axis < tensor.rank; ++axis)
      add(tensor.shape[axis]), add(tensor.strides[axis]);
  };
  for (const std::optional<Tensor>& input : call.arguments.inputs) {
    add(input.has_value());
    if (input) describe(*input);
  }
  describe(call.arguments.outputs[0]);
  for (const ak_attribute& each : call.arguments.attributes)
    add(each.integer), add(each.real), add(each.string);
  return text;
}

bool is_wanted(const ggml_tensor& node) {
  return !is_free(node) && (node.flags & GGML_TENSOR_FLAG_COMPUTE) != 0;
}

}  // namespace

Executor::Executor(Device& device, int threads)
    : device_(&device.handle), context_(device.is_cpu() ? cpu_context(threads) : device.context()) {
  if (!device.is_cpu()) gpu_.emplace(context_);
}

const Plan& Executor::plan_for(const Call& call) {
  return plans_.try_emplace(signature_of(call), context_, call.op, call.arguments).first->second;
}

Executor::Program Executor::translate(const ggml_cgraph& graph) {
  const auto is_astray = [&](const ggml_tensor& node) {
    return gpu_ && !lies_with_its_sources_on(device_, node);
  };
  Program program;
  for (int i = 0; i < graph.n_nodes; ++i) {
    const ggml_tensor& node = *graph.nodes[i];
    if (!is_wanted(node)) continue;
    std::optional<Call> call = call_for(node);
    if (is_astray(node) ||
        (gpu_ && node.view_src != nullptr && !(call && runs_on(context_, *call)))) {
      program.steps.push_back({nullptr, {}, nullptr, &node});
      continue;
    }
    if (!call)
      fail(AK_UNSUPPORTED, "node \"", node.name, "\" is a ", ggml_op_desc(&node),
           " that was not claimed");
    if (i + 1 < graph.n_nodes && is_wanted(*graph.nodes[i + 1]) &&
        !is_astray(*graph.nodes[i + 1]) && ggml_node_has_n_uses(&graph, i, 1) &&
        absorb(*call, node, *graph.nodes[i + 1]))
      ++i;
    Rotation* fills = nullptr;
    if (node.op == GGML_OP_ROPE) {
      const auto known = std::find_if(program.rotations.begin(), program.rotations.end(),
                                      [&](const Rotation& each) { return each.serves(node); });
      if (known == program.rotations.end())
        fills = &program.rotations.emplace_back(node, gpu_ ? &context_ : nullptr);
      for (const int sines : {0, 1})
        call->arguments.inputs[1 + sines] = (fills != nullptr ? *fills : *known).table(sines != 0);
    }
    for (const Call& each : gpu_ ? gpu_->calls_for(*call, program.memory) : std::vector{*call})
      program.steps.push_back(
          {&plan_for(each), each.arguments.addresses(), std::exchange(fills, nullptr)});
  }
  return program;
}

void Executor::record(Program& program) const {
  if (context_.device().backend != AK_BACKEND_CUDA ||
      std::any_of(program.steps.begin(), program.steps.end(), std::mem_fn(&Step::round_trip)) ||
      std::any_of(program.rotations.begin(), program.rotations.end(),
                  std::mem_fn(&Rotation::follows_nodes)))
    return;
  std::vector<ak_planned_run> runs;
  runs.reserve(program.steps.size());
  for (const Step& step : program.steps)
    runs.push_back(
        {step.plan->get(), step.addresses.data(), static_cast<int32_t>(step.addresses.size())});
  program.recorded.emplace(context_, runs);
}

bool Executor::Program::enqueue(ggml_abort_callback is_cancelled, void* user) {
  const auto must_stop = [&] { return is_cancelled != nullptr && is_cancelled(user); };
  if (recorded) {
    if (must_stop()) return false;
    for (Rotation& rotation : rotations) rotation.fill();
    recorded->run();
    return true;
  }
  for (const Step& step : steps) {
    if (must_stop()) return false;
    if (step.fills != nullptr) step.fills->fill();
    if (step.round_trip != nullptr) {
      run_by_round_trip(*step.round_trip);
    } else {
      step.plan->run(step.addresses);
    }
  }
  return true;
}

bool Executor::run(const ggml_cgraph& graph, ggml_abort_callback is_cancelled, void* user) {
  const uint64_t fingerprint = fingerprint_of(graph);
  auto found = programs_.find(fingerprint);
  if (found == programs_.end()) {
    if (steps_ > kMostSteps || plans_.size() > kMostPlans) {
      programs_.clear();
      plans_.clear();
      steps_ = 0;
    }
    found = programs_.emplace(fingerprint, translate(graph)).first;
    steps_ += found->second.steps.size() + 1;
  }
  Program& program = found->second;
  // One that never comes again would not repay the recording.
  if (std::exchange(program.has_run, true) && !program.recorded) record(program);
  const bool finishes = program.enqueue(is_cancelled, user);
  context_.synchronize();
  return finishes;
}

}  // namespace autokernel::ggml
