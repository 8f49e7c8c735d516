#include "src/graph/executor.h"

namespace autokernel::graph {
namespace {

Context without_fallback(ContextOptions options, bool on_cpu) {
  options.fallback = AK_FALLBACK_NEVER;
  if (on_cpu) {
    options.backend = AK_BACKEND_CPU;
    options.device = nullptr;
    options.borrow = nullptr;
  }
  return Context(options);
}

// As for a single call: bad input would fail on the CPU too.
bool is_the_devices(const Error& error) {
  return error.status() != AK_INVALID_ARGUMENT && error.status() != AK_INTERNAL_ERROR;
}

}  // namespace

Engines::Engines(const ContextOptions& options, Allowances allowed)
    : cpu(without_fallback(options, true), allowed),
      falls_back(options.fallback != AK_FALLBACK_NEVER) {
  if (options.backend == AK_BACKEND_CPU) return;
  try {
    gpu = std::make_unique<Engine>(without_fallback(options, false), allowed);
    if (gpu->on_cpu()) gpu.reset();
  } catch (const Error& error) {
    if (!falls_back || !is_the_devices(error)) throw;
    fallback_reason = error.what();
  }
}

Executor::Executor(Graph graph, std::shared_ptr<Engines> engines)
    : engines_(std::move(engines)),
      prepared_(std::move(graph), engines_->cpu.context()),
      on_cpu_(prepared_, engines_->gpu ? constants_of(prepared_.graph) : take_constants(prepared_),
              engines_->cpu, engines_->cpu.context()) {
  if (engines_->gpu)
    on_gpu_.emplace(prepared_, constants_of(prepared_.graph), *engines_->gpu,
                    engines_->cpu.context());
}

void Executor::run_on_cpu(const Request& request) {
  if (!request.is_on_gpu) return on_cpu_.run(request);
  const Context& gpu = engines_->gpu->context();
  const Graph& graph = prepared_.graph;
  std::vector<Array> inputs, outputs;
  inputs.reserve(request.inputs.size());
  for (const Tensor& input : request.inputs) inputs.push_back(on_the_host(gpu, input));
  const auto allocate = [&](size_t index, const Shape& shape) {
    return outputs.emplace_back(graph.values[graph.outputs[index]].type.value(), shape).data;
  };
  on_cpu_.run(
      {{inputs.begin(), inputs.end()}, allocate, request.report, false, request.is_cancelled});
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Shape shape = shape_of(outputs[i]);
    gpu.copy(outputs[i], gpu.wrap(request.output(i, shape), outputs[i].dtype, shape));
  }
}

std::string Executor::run(const Request& request) {
  std::string reason;
  try {
    if (on_gpu_) {
      on_gpu_->run(request);
      return reason;
    }
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    if (!engines_->falls_back || !is_the_devices(error)) throw;
    reason = error.what();
  }
  run_on_cpu(request);
  return reason;
}

}  // namespace autokernel::graph
