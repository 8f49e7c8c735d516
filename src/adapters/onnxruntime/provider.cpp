#include "src/adapters/onnxruntime/provider.h"

#include "src/adapters/onnx/claims.h"
#include "src/adapters/onnxruntime/cancellation.h"
#include "src/adapters/onnxruntime/import.h"
#include "src/adapters/onnxruntime/partition.h"
#include "src/adapters/onnxruntime/supplied_weights.h"

namespace autokernel::onnx {
namespace {

// A second copy of fewer costs little.
constexpr int64_t kFewestTakenElements = 1 << 19;

// ONNX Runtime replaces an op such as SequenceMap by its definition, and cannot if we have fused
// nodes of its body. It offers them again afterwards.
bool is_yet_to_be_expanded(Ort::ConstGraph graph) {
  while (graph != nullptr) {
    const Ort::ConstNode parent = graph.GetParentNode();
    if (parent == nullptr) break;
    const std::string op = parent.GetOperatorType(), domain = parent.GetDomain();
    if (domain != "com.microsoft" &&
        !(domain.empty() && (op == "If" || op == "Loop" || op == "Scan")))
      return true;
    graph = parent.GetGraph();
  }
  return false;
}

}  // namespace

Provider::Provider(const OrtSessionOptions* options, const OrtLogger* logger, CudaAllocator* gpu)
    : OrtEp{},
      options_(Ort::ConstSessionOptions(options).Clone()),
      settings_(options),
      has_gpu_tensors_(gpu != nullptr),
      logger_(logger),
      devices_(settings_, gpu) {
  if (gpu != nullptr && settings_.stream != nullptr) stream_ = gpu->copy_after(settings_.stream);
  ort_version_supported = ORT_API_VERSION;
  GetName = [](const OrtEp*) noexcept { return AK_ORT_PROVIDER; };
  GetCapability = [](OrtEp* self, const OrtGraph* source, OrtEpGraphSupportInfo* support) noexcept {
    return status_of([&] { static_cast<Provider*>(self)->claim(source, support); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** results, OrtNode**) noexcept {
    return status_of([&] {
      std::vector<std::unique_ptr<Partition>> partitions(count);
      ValueSharer sharer;
      for (size_t i = 0; i < count; ++i)
        partitions[i] =
            std::make_unique<Partition>(*static_cast<Provider*>(self), graphs[i], fused[i], sharer);
      for (size_t i = 0; i < count; ++i) results[i] = partitions[i].release();
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** partitions, size_t count) noexcept {
    for (size_t i = 0; i < count; ++i) delete static_cast<Partition*>(partitions[i]);
  };
  OnRunStart = [](OrtEp*, const OrtRunOptions* run) noexcept {
    return status_of([&] { watch_run(run); });
  };
  OnRunEnd = [](OrtEp*, const OrtRunOptions*, bool) noexcept {
    return status_of([] { watch_run(nullptr); });
  };
  // Layouts are strides to us, so ONNX Runtime need not insert transposes.
  GetPreferredDataLayout = [](OrtEp*, OrtEpDataLayout* layout) noexcept -> OrtStatus* {
    *layout = OrtEpDataLayout_NCHW;
    return nullptr;
  };
  if (!devices_.fallback_reason.empty())
    tell(AK_NODE_FELL_BACK, {}, "cpu", devices_.fallback_reason);
}

void Provider::claim(const OrtGraph* source, OrtEpGraphSupportInfo* support) {
  if (is_yet_to_be_expanded(Ort::ConstGraph(source))) return;
  auto [model, nodes, values] = import_graph(Ort::ConstGraph(source), settings_.user_ops);
  model.is_for_gpu = devices_.gpu.has_value();
  const bool is_main = Ort::ConstGraph(source).GetParentNode() == nullptr;
  for (const Ort::ConstValueInfo& input : Ort::ConstGraph(source).GetInputs())
    checked_inputs_.emplace(input.GetName(), true).first->second &= is_main;
  if (is_main) tell_of_replaced(model);
  std::vector<std::string> refusals = refusals_for(model);
  const std::vector<bool> supplied = supplied_in(model);
  std::vector<bool> reads_supplied(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const int value : model.nodes[i].inputs)
      reads_supplied[i] = reads_supplied[i] || (value != kAbsent && supplied[value]);
    if (reads_supplied[i] && has_gpu_tensors_)
      refusals[i] = "the options supply its weight, which ONNX Runtime would ignore on a GPU";
  }
  if (settings_.saves_model)
    refusals.assign(nodes.size(), "the session saves its model, which cannot hold our partitions");
  if (settings_.fallback && settings_.decline_slow)
    decline_slow_nodes(model, devices_.gpu.has_value(), refusals);
  std::vector<bool> claimed(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].GetEpName().empty()) continue;  // An earlier provider has it, or an earlier pass.
    claimed[i] = refusals[i].empty();
    if (is_main && !claimed[i]) declined_.emplace(model.nodes[i].name, model.nodes[i].op);
    tell(claimed[i] ? AK_NODE_CLAIMED : AK_NODE_DECLINED, model.nodes[i],
         claimed[i] ? ak_backend_name(context().device().backend) : "", refusals[i]);
  }
  for (const std::vector<int>& partition : partitions_of(model, claimed)) {
    std::vector<const OrtNode*> members;
    members.reserve(partition.size());
    bool may_take = true;
    for (const int index : partition) {
      members.push_back(nodes[index]);
      may_take = may_take && !reads_supplied[index];
    }
    const OrtNodeFusionOptions fusion{ORT_API_VERSION,
                                      may_take && takes_constants(model, partition)};
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(support, members.data(),
                                                                        members.size(), &fusion));
  }
}

// ONNX Runtime expands an op that nobody has a kernel for, and then offers the graph again.
void Provider::tell_of_replaced(const Model& model) {
  auto gone = std::exchange(declined_, {});
  for (const Node& node : model.nodes) declined_.insert(gone.extract({node.name, node.op}));
  for (const auto& [name, op] : gone) tell(AK_NODE_REPLACED, {name, op}, "", "");
}

// Otherwise ONNX Runtime keeps them, and can take over a run that we refuse.
bool Provider::takes_constants(const Model& model, const std::vector<int>& partition) const {
  if (!settings_.fallback) return true;
  int64_t elements = 0;
  for (const int index : partition) {
    for (const int value : model.nodes[index].inputs) {
      if (value != kAbsent && model.values[value].is_constant)
        elements += model.values[value].elements;
    }
  }
  return elements >= kFewestTakenElements && !may_exceed_rank(model, partition);
}

std::vector<bool> Provider::supplied_in(const Model& model) const {
  return supplied_weights(model, options_);
}

bool Provider::is_checked(const std::string& input) const {
  const auto found = checked_inputs_.find(input);
  return found != checked_inputs_.end() && found->second;
}

Network Provider::compile(const Graph& graph) const {
  NetworkOptions options;
  options.allow_tf32 = settings_.allow_tf32 ? 1 : 0;
  options.allow_f16 = settings_.allow_f16 ? 1 : 0;
  options.allow_bf16 = settings_.allow_bf16 ? 1 : 0;
  options.forbid_winograd = settings_.allow_winograd ? 0 : 1;
  options.empties_graph = 1;
  options.fallback = settings_.fallback ? devices_.cpu.get() : nullptr;
  options.shares_memory_with = devices_.memory.get();
  return {context(), graph, options};
}

void Provider::tell(ak_node_event_kind kind, const Node& node, const char* where,
                    const std::string& detail, double seconds) const {
  const ak_node_event event{sizeof event,   kind,   node.name.c_str(), node.op.c_str(), where,
                            detail.c_str(), seconds};
  if (settings_.on_event != nullptr) settings_.on_event(&event, settings_.user);
  if (kind == AK_NODE_DECLINED) {
    ORT_CXX_LOG_NOEXCEPT(
        logger_, ORT_LOGGING_LEVEL_INFO,
        concat("Declined ", node.op, " node \"", node.name, "\": ", detail).c_str());
  } else if (kind == AK_NODE_FELL_BACK) {
    ORT_CXX_LOG_NOEXCEPT(
        logger_, ORT_LOGGING_LEVEL_WARNING,
        concat(where == std::string("cpu") ? "The CPU" : "ONNX Runtime", " takes over: ", detail)
            .c_str());
  }
}

}  // namespace autokernel::onnx
