#include "src/onnxruntime/provider.h"

#include <atomic>

#include "src/graph/claims.h"
#include "src/onnxruntime/import.h"

namespace autokernel::onnx {
namespace {

// The session's thread pool can be reached only through a run, which is this thread's.
thread_local OrtKernelContext* current_run = nullptr;

void parallel_for(void* /*user*/, int32_t count, void (*task)(void*, int32_t), void* closure) {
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

template <class Value>
bool is_on_host(const Value& value) {
  return value.GetTensorMemoryInfo().GetDeviceType() == OrtMemoryInfoDeviceType_CPU;
}

std::shared_ptr<graph::Engines> engines_for(Settings settings, const char* cuda_device) {
  if (cuda_device != nullptr) {
    settings.backend = AK_BACKEND_CUDA;
    settings.device = cuda_device;
  }
  if (settings.stream != nullptr && settings.backend != AK_BACKEND_CUDA)
    reject("option stream needs the cuda back end");
  ContextOptions options(settings.backend,
                         settings.fallback ? AK_FALLBACK_HOST_TENSORS : AK_FALLBACK_NEVER);
  const int32_t threads = settings.threads > 0
                              ? settings.threads
                              : Context(ContextOptions(AK_BACKEND_CPU)).device().compute_units;
  const ak_thread_pool pool{sizeof pool, threads, parallel_for, nullptr};
  options.device = settings.device.c_str();
  options.thread_pool = &pool;
  // The default stream comes after whatever has filled the caller's device memory on it.
  const ak_handles stream{sizeof stream, nullptr, settings.stream};
  if (cuda_device != nullptr || settings.stream != nullptr) options.borrow = &stream;
  auto engines = std::make_shared<graph::Engines>(options, settings.allowed);
  if (cuda_device != nullptr && !engines->gpu) fail(AK_UNAVAILABLE, engines->fallback_reason);
  return engines;
}

}  // namespace

struct Provider::Partition : OrtNodeComputeInfo {
  Partition(const Provider& owner, const OrtGraph* source, const OrtNode* fused)
      : OrtNodeComputeInfo{},
        provider(owner),
        whole{Ort::ConstNode(fused).GetName(), ""},
        executor(import_graph(Ort::ConstGraph(source), owner.settings_.user_ops, fused).graph,
                 owner.engines_) {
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
  }

  void compute(const Ort::KernelContext& run) {
    const auto allocate = [&](size_t index, const Shape& shape) {
      Ort::UnownedValue output = run.GetOutput(index, shape);
      if (provider.has_gpu_tensors_ && is_on_host(output))
        fail(AK_INTERNAL_ERROR, "ONNX Runtime gave host memory for a result on the GPU");
      return output.GetTensorMutableRawData();
    };
    graph::Request request{{}, allocate};
    request.is_on_gpu = provider.has_gpu_tensors_;
    for (size_t i = 0; i < run.GetInputCount(); ++i) {
      Tensor& input = request.inputs.emplace_back(tensor_from(run.GetInput(i)));
      // What comes from one of its own nodes, ONNX Runtime may leave on the host.
      if (request.is_on_gpu && !is_on_host(run.GetInput(i)))
        input = provider.engines_->gpu->context().wrap(input.data, input.dtype, shape_of(input));
    }
    if (provider.settings_.profile) {
      request.report = [&](const graph::NodeRun& ran) {
        provider.tell(AK_NODE_RAN, ran.node, ran.where, ran.kernels, ran.seconds);
      };
    }
    const std::string reason = executor.run(request);
    if (!reason.empty() && !has_fallen_back.exchange(true))
      provider.tell(AK_NODE_FELL_BACK, whole, "cpu", reason);
  }

  const Provider& provider;
  graph::Node whole;
  graph::Executor executor;
  std::atomic<bool> has_fallen_back = false;
};

Provider::Provider(const OrtSessionOptions* options, const OrtLogger* logger,
                   const char* cuda_device)
    : OrtEp{},
      settings_(options),
      has_gpu_tensors_(cuda_device != nullptr),
      logger_(logger),
      engines_(engines_for(settings_, cuda_device)) {
  ort_version_supported = ORT_API_VERSION;
  GetName = [](const OrtEp*) noexcept { return AK_ORT_PROVIDER; };
  GetCapability = [](OrtEp* self, const OrtGraph* source, OrtEpGraphSupportInfo* support) noexcept {
    return status_of([&] { static_cast<Provider*>(self)->claim(source, support); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** results, OrtNode**) noexcept {
    return status_of([&] {
      std::vector<std::unique_ptr<Partition>> partitions(count);
      for (size_t i = 0; i < count; ++i)
        partitions[i] =
            std::make_unique<Partition>(*static_cast<Provider*>(self), graphs[i], fused[i]);
      for (size_t i = 0; i < count; ++i) results[i] = partitions[i].release();
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** partitions, size_t count) noexcept {
    for (size_t i = 0; i < count; ++i) delete static_cast<Partition*>(partitions[i]);
  };
  // Layouts are strides to us, so ONNX Runtime need not insert transposes.
  GetPreferredDataLayout = [](OrtEp*, OrtEpDataLayout* layout) noexcept -> OrtStatus* {
    *layout = OrtEpDataLayout_NCHW;
    return nullptr;
  };
  if (!engines_->fallback_reason.empty())
    tell(AK_NODE_FELL_BACK, {}, "cpu", engines_->fallback_reason);
}

void Provider::claim(const OrtGraph* source, OrtEpGraphSupportInfo* support) const {
  const auto [graph, nodes] = import_graph(Ort::ConstGraph(source), settings_.user_ops);
  std::vector<std::string> refusals = refusals_for(graph);
  if (settings_.fallback && settings_.decline_slow)
    decline_slow_nodes(graph, engines_->gpu != nullptr, refusals);
  std::vector<bool> claimed(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].GetEpName().empty()) continue;  // An earlier provider has it, or an earlier pass.
    claimed[i] = refusals[i].empty();
    tell(claimed[i] ? AK_NODE_CLAIMED : AK_NODE_DECLINED, graph.nodes[i],
         claimed[i] ? backend_name() : "", refusals[i]);
  }
  for (const std::vector<int>& partition : partitions_of(graph, claimed)) {
    std::vector<const OrtNode*> members;
    members.reserve(partition.size());
    for (const int index : partition) members.push_back(nodes[index]);
    const OrtNodeFusionOptions keeps_own_constants{ORT_API_VERSION, true};
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
        support, members.data(), members.size(), &keeps_own_constants));
  }
}

const char* Provider::backend_name() const {
  return ak_backend_name(
      (engines_->gpu ? *engines_->gpu : engines_->cpu).context().device().backend);
}

void Provider::tell(ak_node_event_kind kind, const graph::Node& node, const char* where,
                    const std::string& detail, double seconds) const {
  const ak_node_event event{sizeof event,   kind,   node.name.c_str(), node.op.c_str(), where,
                            detail.c_str(), seconds};
  if (settings_.on_event != nullptr) settings_.on_event(&event, settings_.user);
  if (kind == AK_NODE_DECLINED) {
    ORT_CXX_LOG_NOEXCEPT(
        logger_, ORT_LOGGING_LEVEL_INFO,
        concat("Declined ", node.op, " node \"", node.name, "\": ", detail).c_str());
  } else if (kind == AK_NODE_FELL_BACK) {
    ORT_CXX_LOG_NOEXCEPT(logger_, ORT_LOGGING_LEVEL_WARNING,
                         ("The CPU takes over: " + detail).c_str());
  }
}

}  // namespace autokernel::onnx
