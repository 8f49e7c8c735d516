#include "src/adapters/onnx/claims.h"

#include <set>

#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {
namespace {

// Whoever's op it is, such a node is where a model spends its time.
bool multiplies(const Node& node) {
  const auto names = {"Conv", "MatMul", "Gemm", "Attention", "LSTM", "GRU", "RNN"};
  return std::any_of(names.begin(), names.end(),
                     [&](const char* name) { return node.op.find(name) != std::string::npos; });
}

// A host framework may take time for each partition that grows with the whole model.
constexpr size_t kMostPartitions = 128;

// Values that stay the same from run to run, as long as the inputs' shapes do.
class SteadyValues {
 public:
  explicit SteadyValues(const Model& model) {
    for (const Value& value : model.values) steady_.push_back(value.is_constant);
  }

  bool has(int value) const { return value == kAbsent || steady_[value]; }

  bool feed(const Node& node) const {
    return std::all_of(node.inputs.begin(), node.inputs.end(),
                       [&](int value) { return has(value); });
  }

  // For each node, in order.
  void pass(const Node& node, bool is_claimed) {
    const bool steady = reads_only_shape(node) || (is_claimed && feed(node));
    for (const int value : node.outputs) {
      if (value != kAbsent) steady_[value] = steady;
    }
  }

 private:
  std::vector<bool> steady_;
};

// Leaves a node that we could run. Not a cast from f16 to f16: if ONNX Runtime before 1.32 finds
// one beside our nodes, it may give it the wrong type and refuse the model.
void leave(const Model& model, int index, std::vector<std::string>& refusals, std::string reason) {
  const Node& node = model.nodes[index];
  const auto is_half = [&](int value) {
    return same_type(model.values[value].type.value_or(AK_F32), AK_F16);
  };
  if (node.op != "Cast" || !is_half(node.inputs[0]) || !is_half(node.outputs[0]))
    refusals[index] = std::move(reason);
}

void decline_smallest(const Model& model, std::vector<std::vector<int>> partitions,
                      std::vector<std::string>& refusals) {
  if (partitions.size() <= kMostPartitions) return;
  const auto worth = [&](const std::vector<int>& partition) {
    const auto count = [&](const auto& holds) {
      return std::count_if(partition.begin(), partition.end(),
                           [&](int index) { return holds(model.nodes[index]); });
    };
    return std::tuple(count([](const Node& node) { return node.own != nullptr; }),
                      count(has_weights), partition.size());
  };
  std::stable_sort(partitions.begin(), partitions.end(),
                   [&](const auto& a, const auto& b) { return worth(a) > worth(b); });
  for (size_t i = kMostPartitions; i < partitions.size(); ++i) {
    if (std::get<0>(worth(partitions[i])) > 0) continue;  // Nobody else has a kernel for it.
    for (const int index : partitions[i]) {
      leave(model, index, refusals,
            concat("it would be slower: the model is in over ", kMostPartitions,
                   " partitions, and this one is among the smallest"));
    }
  }
}

// ONNX Runtime keeps f32 between its own nodes of f16, and so do we. A border between us rounds,
// which can ruin the pieces of one formula, such as the sum and the logarithm of LogSoftmax.
void decline_rounded_pieces(const Model& model, std::vector<std::string>& refusals) {
  const auto any_half = [&](const Node& node, const auto& holds) {
    bool found = false;
    for (const std::vector<int>* values : {&node.inputs, &node.outputs}) {
      for (const int value : *values) {
        if (value == kAbsent || model.values[value].is_constant) continue;
        const std::optional<DLDataType>& type = model.values[value].type;
        if (type && same_type(*type, AK_F16)) found |= holds(value);
      }
    }
    return found;
  };
  std::set<int> theirs;
  std::vector<bool> claimed;
  for (const Node& node : model.nodes) {
    claimed.push_back(refusals[claimed.size()].empty());
    if (!claimed.back()) any_half(node, [&](int value) { return theirs.insert(value).second; });
  }
  if (theirs.empty()) return;
  for (const std::vector<int>& partition : partitions_of(model, claimed)) {
    bool borders = false, is_worth_it = false;
    for (const int index : partition) {
      const Node& node = model.nodes[index];
      borders |= any_half(node, [&](int value) { return theirs.count(value) > 0; });
      is_worth_it |= has_weights(node) || node.own != nullptr;
    }
    for (const int index : borders && !is_worth_it ? partition : std::vector<int>())
      leave(model, index, refusals,
            "it would round to f16 what ONNX Runtime keeps in f32 for its own nodes");
  }
}

}  // namespace

std::vector<std::string> refusals_for(const Model& model) {
  std::vector<std::string> refusals;
  for (const Node& node : model.nodes) {
    std::string& refusal = refusals.emplace_back();
    try {
      rule_for(model, node);
    } catch (const Error& error) {
      refusal = error.what();
    }
  }
  decline_rounded_pieces(model, refusals);
  return refusals;
}

void decline_slow_nodes(const Model& model, bool on_gpu, std::vector<std::string>& refusals) {
  std::vector<int> writers(model.values.size(), kAbsent);
  for (size_t index = 0; index < model.nodes.size(); ++index) {
    for (const int value : model.nodes[index].outputs) {
      if (value != kAbsent) writers[value] = static_cast<int>(index);
    }
  }
  std::vector<bool> claimed;
  bool host_multiplies = false;
  for (const Node& node : model.nodes) {
    const std::string& refusal = refusals[claimed.size()];
    claimed.push_back(refusal.empty());
    host_multiplies |= !refusal.empty() && multiplies(node);
  }
  const bool is_split = std::count(claimed.begin(), claimed.end(), false) > 0;
  const bool must_repay = host_multiplies || (on_gpu && is_split);
  const auto repays = [&](int index) {
    const Node& node = model.nodes[index];
    if (!has_weights(node) || !node.has_input(weights_input(node))) return node.own != nullptr;
    int weights = node.inputs[weights_input(node)];
    if (writers[weights] != kAbsent && model.nodes[writers[weights]].op == "DequantizeLinear")
      weights = model.nodes[writers[weights]].inputs[0];
    return !host_multiplies || model.values[weights].is_constant;
  };
  std::vector<std::vector<int>> kept;
  for (const std::vector<int>& partition : partitions_of(model, claimed)) {
    if (!must_repay || std::any_of(partition.begin(), partition.end(), repays)) {
      kept.push_back(partition);
      continue;
    }
    for (const int index : partition) {
      leave(model, index, refusals,
            host_multiplies ? "it would be slower: it would come between matmuls that "
                              "we do not run, and what they fuse with"
                            : "it would be slower: its partition has no matmul to "
                              "repay the copies to and from the GPU");
    }
  }
  decline_smallest(model, std::move(kept), refusals);
}

bool may_exceed_rank(const Model& model, const std::vector<int>& nodes) {
  SteadyValues steady(model);
  std::set<int> results;
  for (const int index : nodes) {
    const Node& node = model.nodes[index];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.has_input(i) || results.count(node.inputs[i]) > 0) continue;
      if (model.values[node.inputs[i]].rank < 0) return true;
    }
    // A list that is put together from shapes is as long in every run, and rarely past the limit.
    const size_t list = node.op == "ConstantOfShape" ? 0 : 1;
    if ((list == 0 || node.op == "Reshape" || node.op == "Expand" || node.op == "Unsqueeze") &&
        node.has_input(list)) {
      const int64_t length = model.values[node.inputs[list]].elements;
      if (length > AK_MAX_RANK || (length < 0 && !steady.has(node.inputs[list]))) return true;
    }
    steady.pass(node, true);
    results.insert(node.outputs.begin(), node.outputs.end());
  }
  return false;
}

std::vector<std::vector<int>> partitions_of(const Model& model, const std::vector<bool>& claimed) {
  // Stages alternate: the host's nodes are in even ones and ours in odd ones, each as early as it
  // can be.
  std::vector<int> stage_of(model.values.size());
  std::map<int, std::vector<int>> stages;
  SteadyValues steady(model);
  for (size_t index = 0; index < model.nodes.size(); ++index) {
    const Node& node = model.nodes[index];
    int stage = 0;
    for (const auto* values : {&node.inputs, &node.captured}) {
      for (const int value : *values)
        stage = std::max(stage, value != kAbsent ? stage_of[value] : 0);
    }
    const uint32_t known = claimed[index] ? rule_for(model, node).known_inputs : 0;
    for (size_t i = 0; i < std::min<size_t>(node.inputs.size(), 32); ++i) {
      if (((known >> i) & 1) != 0 && !steady.has(node.inputs[i]))
        stage = std::max(stage, stage_of[node.inputs[i]] + 1);
    }
    steady.pass(node, claimed[index]);
    if ((stage % 2 == 1) != claimed[index]) ++stage;
    if (claimed[index]) stages[stage].push_back(static_cast<int>(index));
    for (const int value : node.outputs) {
      if (value != kAbsent) stage_of[value] = stage;
    }
  }
  std::vector<std::vector<int>> partitions;
  partitions.reserve(stages.size());
  for (auto& [stage, nodes] : stages) partitions.push_back(std::move(nodes));
  return partitions;
}

}  // namespace autokernel::onnx
