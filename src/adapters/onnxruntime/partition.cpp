#include "src/adapters/onnxruntime/partition.h"

#include "src/adapters/onnx/translation.h"
#include "src/adapters/onnxruntime/cancellation.h"
#include "src/adapters/onnxruntime/import.h"

namespace autokernel::onnx {
namespace {

template <class Value>
bool is_on_host(const Value& value) {
  return value.GetTensorMemoryInfo().GetDeviceType() == OrtMemoryInfoDeviceType_CPU;
}

int64_t size_in_bytes(const OrtValue* value) {
  return static_cast<int64_t>(Ort::ConstValue(value).GetTensorSizeInBytes());
}

// Packed weights are mapped afresh, so what the heap keeps of the old ones would add to the peak.
struct TrimmingRelease {
  void operator()(OrtValue* weights) const {
    constexpr int64_t kMostKeptBytes = 8 << 20;
    static std::atomic<int64_t> kept_bytes{0};
    kept_bytes += size_in_bytes(weights);
    Ort::GetApi().ReleaseValue(weights);
    if (kept_bytes < kMostKeptBytes) return;
    kept_bytes = 0;
    trim_heap();
  }
};

}  // namespace

Partition::Partition(const Provider& provider, const OrtGraph* source, const OrtNode* fused,
                     ValueSharer& sharer)
    : OrtNodeComputeInfo{},
      provider_(provider),
      whole_{Ort::ConstNode(fused).GetName(), ""},
      opset_(opset_of(Ort::ConstGraph(source))),
      pool_(provider.cpu_threads(), provider.settings().may_spin) {
  ort_version_supported = ORT_API_VERSION;
  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) {
    *state = nullptr;
    return status_of([&] { static_cast<Partition*>(self)->compile_taken_weights(); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* run) {
    return status_of([&] { static_cast<Partition*>(self)->compute(Ort::KernelContext(run)); });
  };

  Imported imported = import_graph(Ort::ConstGraph(source), provider.settings().user_ops, fused);
  model_ = std::move(imported.model);
  std::vector<bool> is_input(model_.values.size());
  for (size_t i = 0; i < model_.inputs.size(); ++i) {
    is_input[model_.inputs[i]] = true;
    if (!model_.values[model_.inputs[i]].is_constant) fed_inputs_.push_back(i);
  }
  for (size_t value = 0; value < is_input.size(); ++value)
    is_given_constants_ =
        is_given_constants_ && (is_input[value] || !model_.values[value].is_constant);
  const std::vector<bool> supplied = provider.supplied_in(model_);
  if (std::count(supplied.begin(), supplied.end(), true) > 0) return;
  const auto data_of = [&](size_t value) {
    Ort::ConstValue data;
    Ort::ThrowOnError(imported.values[value].GetInitializer(data));
    return data;
  };
  if (is_given_constants_) {
    compile([&](Graph& graph, int value) {
      if (model_.values[value].holds_nibbles)
        return add_nibbles(graph, model_.values[value], data_of(value));
      graph.constant(tensor_from(data_of(value)), AK_LENT, model_.values[value].name);
    });
    return;
  }
  for (size_t value = 0; value < model_.values.size(); ++value)
    taken_.push_back(model_.values[value].is_constant ? sharer.shared(data_of(value))
                                                      : Ort::Value());
}

// By now ONNX Runtime has let go of them, so each is freed as it is packed, and none is held twice.
void Partition::compile_taken_weights() {
  if (taken_.empty()) return;
  compile([&](Graph& graph, int value) {
    if (model_.values[value].holds_nibbles)
      return add_nibbles(graph, model_.values[value],
                         Ort::Value(taken_[value].release()).GetConst());
    const Tensor data = tensor_from(taken_[value].GetConst());
    graph.lend(model_.values[value].name, data,
               std::unique_ptr<OrtValue, TrimmingRelease>(taken_[value].release()));
  });
  taken_.clear();
  trim_heap();
}

void Partition::compile(const std::function<void(Graph&, int value)>& constant) {
  try {
    Graph graph;
    for (const size_t index : fed_inputs_) {
      const Value& input = model_.values[model_.inputs[index]];
      // Shapes that exporters leave on other values may be stale, and a scalar's is not checked.
      const bool is_sure = input.rank > 0 && provider_.is_checked(input.name);
      graph.input(input.name, input.type.value(),
                  is_sure ? std::optional(input.shape) : std::nullopt);
    }
    for (int value = 0; value < static_cast<int>(model_.values.size()); ++value) {
      if (model_.values[value].is_constant) constant(graph, value);
    }
    origins_ = translate(model_, graph);
    network_ = provider_.compile(graph);
  } catch (const Error& error) {
    if (error.status() == AK_OUT_OF_MEMORY) throw;
    refusal_ = error;
  }
}

void Partition::compute(const Ort::KernelContext& run) {
  bool has_outputs = false;
  try {
    pool_.lend_to(run.GetOrtKernelContext(), [&] { run_ours(run, has_outputs); });
  } catch (const Error& error) {
    if (has_outputs || !provider_.settings().fallback || !is_given_constants_ || !run_stock(run))
      throw;
    tell_of_fallback("onnxruntime", error.what());
  }
}

void Partition::run_ours(const Ort::KernelContext& run, bool& has_outputs) {
  const Network& network = network_for(run);
  std::vector<Tensor> inputs;
  inputs.reserve(fed_inputs_.size());
  for (const size_t index : fed_inputs_) inputs.push_back(input_of(run, index));
  Network::Hooks hooks;
  hooks.allocate = [&](int32_t index, Tensor& output) {
    has_outputs = true;
    output.data = output_of(run, index, shape_of(output));
    if (provider_.has_gpu_tensors())
      output = provider_.context().wrap(output.data, output.dtype, shape_of(output));
  };
  hooks.is_cancelled = is_run_cancelled;
  std::optional<RunReport> report;
  if (provider_.settings().profile) {
    report.emplace(model_, origins_);
    hooks.report = [&](const ak_node_report& ran) { report->add(ran); };
  }
  const std::string reason = network.run(inputs, {}, hooks);
  for (size_t node = 0; report && node < model_.nodes.size(); ++node) {
    const NodeRun ran = report->of(node);
    provider_.tell(AK_NODE_RAN, model_.nodes[node], ran.where.c_str(), ran.kernels, ran.seconds);
  }
  if (!reason.empty()) tell_of_fallback("cpu", reason);
}

bool Partition::run_stock(const Ort::KernelContext& run) {
  const Context& gpu = provider_.context();
  std::vector<Ort::Value> copies, results;
  std::vector<const OrtValue*> inputs;
  for (size_t i = 0; i < run.GetInputCount(); ++i) {
    const Ort::ConstValue input = run.GetInput(i);
    inputs.push_back(input);
    if (is_on_host(input)) continue;
    const auto info = input.GetTensorTypeAndShapeInfo();
    const Shape shape = info.GetShape(), bytes{size_in_bytes(input)};
    Ort::Value& copy = copies.emplace_back(Ort::Value::CreateTensor(
        Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size(), info.GetElementType()));
    gpu.copy(gpu.wrap(input.GetTensorRawData(), AK_U8, bytes),
             Tensor(copy.GetTensorMutableRawData(), AK_U8, bytes));
    inputs.back() = copy;
  }
  try {
    if (const std::lock_guard lock(mutex_); !stock_)
      stock_.emplace(model_, opset_, provider_.settings().threads);
    results = stock_->run(inputs);
  } catch (const Ort::Exception&) {
    return false;
  }
  for (size_t i = 0; i < results.size(); ++i) {
    void* memory = output_of(run, i, results[i].GetTensorTypeAndShapeInfo().GetShape());
    const Shape bytes{size_in_bytes(results[i])};
    gpu.copy(Tensor(results[i].GetTensorRawData(), AK_U8, bytes),
             provider_.has_gpu_tensors() ? gpu.wrap(memory, AK_U8, bytes)
                                         : Tensor(memory, AK_U8, bytes));
  }
  return true;
}

// Weights that the session's options supply reach us only as a run's inputs.
const Network& Partition::network_for(const Ort::KernelContext& run) {
  const std::lock_guard lock(mutex_);
  if (!network_ && !refusal_) {
    std::vector<size_t> places(model_.values.size());
    for (size_t i = 0; i < model_.inputs.size(); ++i) places[model_.inputs[i]] = i;
    compile([&](Graph& graph, int value) {
      if (model_.values[value].holds_nibbles)
        return add_nibbles(graph, model_.values[value], run.GetInput(places[value]));
      graph.constant(input_of(run, places[value]), AK_BORROWED, model_.values[value].name);
    });
  }
  if (refusal_) throw Error(*refusal_);
  return *network_;
}

Tensor Partition::input_of(const Ort::KernelContext& run, size_t index) const {
  const Tensor input = tensor_from(run.GetInput(index));
  // What comes from one of its own nodes, ONNX Runtime may leave on the host.
  if (!provider_.has_gpu_tensors() || is_on_host(run.GetInput(index))) return input;
  return provider_.context().wrap(input.data, input.dtype, shape_of(input));
}

void* Partition::output_of(const Ort::KernelContext& run, size_t index, const Shape& shape) const {
  Ort::UnownedValue output = run.GetOutput(index, shape);
  if (provider_.has_gpu_tensors() && is_on_host(output))
    fail(AK_INTERNAL_ERROR, "ONNX Runtime gave host memory for a result on the GPU");
  return output.GetTensorMutableRawData();
}

void Partition::tell_of_fallback(const char* where, const std::string& reason) {
  if (!has_fallen_back_.exchange(true)) provider_.tell(AK_NODE_FELL_BACK, whole_, where, reason);
}

}  // namespace autokernel::onnx
