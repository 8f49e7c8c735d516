#include "src/onnxruntime/partition.h"

#include "src/onnxruntime/cancellation.h"
#include "src/onnxruntime/import.h"

namespace autokernel::onnx {
namespace {

// The session's thread pool can be reached only through a run, which is this thread's.
thread_local OrtKernelContext* current_run = nullptr;

template <class Value>
bool is_on_host(const Value& value) {
  return value.GetTensorMemoryInfo().GetDeviceType() == OrtMemoryInfoDeviceType_CPU;
}

int64_t size_in_bytes(const OrtValue* value) {
  return static_cast<int64_t>(Ort::ConstValue(value).GetTensorSizeInBytes());
}

}  // namespace

void session_parallel_for(void* /*user*/, int32_t count, void (*task)(void*, int32_t),
                          void* closure) {
  std::pair job(task, closure);
  const auto one = [](void* raw, size_t index) {
    const auto& [function, argument] = *static_cast<decltype(job)*>(raw);
    function(argument, static_cast<int32_t>(index));
  };
  // Any one task finishes whatever the others have left.
  if (current_run == nullptr ||
      !Ort::Status(Ort::GetApi().KernelContext_ParallelFor(current_run, one, count, 0, &job))
           .IsOK()) {
    task(closure, 0);
  }
}

Partition::Partition(const Provider& provider, const OrtGraph* source, const OrtNode* fused)
    : OrtNodeComputeInfo{},
      provider_(provider),
      whole_{Ort::ConstNode(fused).GetName(), ""},
      opset_(opset_of(Ort::ConstGraph(source))) {
  ort_version_supported = ORT_API_VERSION;
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* run) {
    OrtKernelContext* outer = std::exchange(current_run, run);
    OrtStatus* status =
        status_of([&] { static_cast<Partition*>(self)->compute(Ort::KernelContext(run)); });
    current_run = outer;
    return status;
  };

  graph::Graph graph =
      import_graph(Ort::ConstGraph(source), provider.settings().user_ops, fused).graph;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (!graph.values[graph.inputs[i]].is_constant) fed_inputs_.push_back(i);
  }
  const auto has_data = [](const graph::Value& value) { return value.data.has_value(); };
  if (std::any_of(graph.values.begin(), graph.values.end(), has_data)) {
    executor_.emplace(std::move(graph), provider.engines());
  } else {
    lent_ = std::move(graph);
  }
}

void Partition::compute(const Ort::KernelContext& run) {
  bool has_outputs = false;
  try {
    run_ours(run, has_outputs);
  } catch (const Error& error) {
    if (has_outputs || !provider_.settings().fallback || !lent_ || !run_stock(run)) throw;
    tell_of_fallback("onnxruntime", error.what());
  }
}

void Partition::run_ours(const Ort::KernelContext& run, bool& has_outputs) {
  graph::Request request;
  request.inputs.reserve(fed_inputs_.size());
  for (const size_t index : fed_inputs_) request.inputs.push_back(input_of(run, index));
  request.output = [&](size_t index, const Shape& shape) {
    has_outputs = true;
    return output_of(run, index, shape);
  };
  request.is_on_gpu = provider_.has_gpu_tensors();
  request.is_cancelled = is_run_cancelled;
  if (provider_.settings().profile) {
    request.report = [&](const graph::NodeRun& ran) {
      provider_.tell(AK_NODE_RAN, ran.node, ran.where, ran.kernels, ran.seconds);
    };
  }
  const std::string reason = executor_for(run).run(request);
  if (!reason.empty()) tell_of_fallback("cpu", reason);
}

bool Partition::run_stock(const Ort::KernelContext& run) {
  const Context& gpu = provider_.engine().context();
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
      stock_.emplace(*lent_, opset_, provider_.settings().threads);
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
graph::Executor& Partition::executor_for(const Ort::KernelContext& run) {
  const std::lock_guard lock(mutex_);
  if (executor_) return *executor_;
  graph::Graph graph = *lent_;
  graph.inputs.clear();
  for (size_t i = 0; i < lent_->inputs.size(); ++i) {
    graph::Value& value = graph.values[lent_->inputs[i]];
    if (!value.is_constant) {
      graph.inputs.push_back(lent_->inputs[i]);
    } else if (const Tensor data = input_of(run, i); data.device.device_type == kDLCPU) {
      value.data = graph::Array::borrowing(data);
    } else {
      value.data = graph::on_the_host(provider_.engine().context(), data);
    }
  }
  return executor_.emplace(std::move(graph), provider_.engines());
}

Tensor Partition::input_of(const Ort::KernelContext& run, size_t index) const {
  const Tensor input = tensor_from(run.GetInput(index));
  // What comes from one of its own nodes, ONNX Runtime may leave on the host.
  if (!provider_.has_gpu_tensors() || is_on_host(run.GetInput(index))) return input;
  return provider_.engine().context().wrap(input.data, input.dtype, shape_of(input));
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
