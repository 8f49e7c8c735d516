// The C functions that compile a graph, and run it on a device or else on the CPU.
#include "autokernel/struct_size.hpp"
#include "src/graph/passes/passes.h"
#include "src/graph/run/execution.h"
#include "src/graph/run/graph_handle.h"
#include "src/graph/run/runner.h"
#include "src/graph/run/tensors.h"

namespace autokernel::graph {
namespace {

Context host_for(const Context& context, const ak_network_options& options) {
  if (options.fallback == nullptr) {
    if (context.device().backend == AK_BACKEND_CPU) return context;
    return Context(ContextOptions(AK_BACKEND_CPU));
  }
  Context host = Context::sharing(options.fallback);
  if (host.device().backend != AK_BACKEND_CPU) reject("the fallback is not a CPU context");
  return host;
}

// As for a single call: bad input would fail on the CPU too.
bool is_the_devices(const Error& error) {
  return error.status() != AK_INVALID_ARGUMENT && error.status() != AK_INTERNAL_ERROR;
}

// For a later compile. Null if the CPU could not read all of its constants.
std::optional<Graph> kept_for_the_cpu(Graph graph) {
  for (Value& value : graph.values) {
    if (value.data && !on_host(*value.data)) return std::nullopt;
    if (value.data && value.data->lifetime == AK_LENT)
      value.data = std::make_shared<Array>(Array::copy_of(*value.data));
  }
  return graph;
}

}  // namespace
}  // namespace autokernel::graph

using namespace autokernel;
using namespace autokernel::graph;

struct ak_network {
  ak_network(const ak_context* context, Graph source, Target target)
      : given_context(context),
        engine(target.options.shares_memory_with != nullptr
                   ? target.options.shares_memory_with->engine
                   : std::make_shared<Engine>(target.context)),
        target_(std::move(target)),
        graph_for_cpu_(target_.options.fallback != nullptr && !target_.on_cpu()
                           ? kept_for_the_cpu(source)
                           : std::nullopt) {
    try {
      runner_.emplace(compile(std::move(source), target_), engine).warm_up();
    } catch (const Error& error) {
      if (!graph_for_cpu_ || !is_the_devices(error)) throw;
      compile_failure_ = error.what();
      if (!runner_) on_cpu();
    }
  }

  std::vector<Tensor> infer(const ak_tensor* const* inputs, int32_t count) {
    const std::vector<Tensor> checked = checked_inputs(graph(), inputs, count, false);
    try {
      if (runner_) return runner_->infer(checked, target_.context);
    } catch (const Error& error) {
      if (!graph_for_cpu_ || !is_the_devices(error)) throw;
    }
    return on_cpu().infer(checked, target_.context);
  }

  // Gives the reason if the CPU took over.
  std::string run(const ak_network_call& call) {
    Request request{call, checked_inputs(graph(), call.inputs, call.input_count, true)};
    std::string reason = compile_failure_;
    try {
      if (runner_) {
        runner_->run(request, target_.context);
        return "";
      }
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      if (!graph_for_cpu_ || request.may_have_written || !is_the_devices(error)) throw;
      reason = error.what();
    }
    on_cpu().run(request, target_.context);
    return reason;
  }

  const ak_context* const given_context;  // Only to compare.
  const std::shared_ptr<Engine> engine;

 private:
  const Graph& graph() { return (runner_ ? *runner_ : on_cpu()).program().graph; }

  Runner& on_cpu() {
    const std::lock_guard lock(mutex_);
    const Context& host = target_.host;
    if (!on_cpu_)
      on_cpu_.emplace(compile(*graph_for_cpu_, {host, host, target_.options}),
                      std::make_shared<Engine>(host));
    return *on_cpu_;
  }

  const Target target_;
  const std::optional<Graph> graph_for_cpu_;
  std::optional<Runner> runner_;  // Null if the device could not take the weights.
  std::string compile_failure_;
  autokernel::detail::ForkSafeMutex mutex_;
  std::optional<Runner> on_cpu_;
};

ak_status ak_graph_compile(ak_context* context, ak_graph* graph, const ak_network_options* options,
                           ak_network** network) {
  return guarded([&] {
    const ak_network_options settings =
        options != nullptr ? completed(options, "options", sizeof options->struct_size)
                           : ak_network_options{};
    const Context shared = Context::sharing(context);
    if (settings.shares_memory_with != nullptr &&
        settings.shares_memory_with->given_context != context)
      reject("shares_memory_with is a network of another context");
    ak_network*& result = required(network, "network");
    Graph& source = required(graph, "graph").graph;
    result =
        new ak_network(context, settings.empties_graph != 0 ? std::exchange(source, {}) : source,
                       {shared, host_for(shared, settings), settings});
  });
}

void ak_network_destroy(ak_network* network) { delete network; }

ak_status ak_network_infer(ak_network* network, const ak_tensor* const* inputs, int32_t input_count,
                           ak_tensor* const* outputs, int32_t output_count) {
  return guarded([&] {
    const std::vector<Tensor> results = required(network, "network").infer(inputs, input_count);
    if (output_count != static_cast<int32_t>(results.size()))
      reject("got ", output_count, " outputs; expected ", results.size());
    if (output_count > 0 &&
        (outputs == nullptr || std::count(outputs, outputs + output_count, nullptr) > 0))
      reject("an output is null");
    for (int32_t i = 0; i < output_count; ++i) *outputs[i] = results[i];
  });
}

ak_status ak_network_run(ak_network* network, const ak_network_call* call) {
  return guarded([&] {
    const ak_network_call whole = completed(call, "call", offsetof(ak_network_call, allocate));
    const std::string reason = required(network, "network").run(whole);
    if (whole.fallback_reason != nullptr)
      std::snprintf(whole.fallback_reason, AK_MESSAGE_SIZE, "%s", reason.c_str());
  });
}
