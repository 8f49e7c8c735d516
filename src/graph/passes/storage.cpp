// Halves has given every node f32. Where the model's own values have 16 bits, and the device has
// kernels for those, this has them stored so again.
#include "src/graph/plan/storage.h"
#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"

namespace autokernel::graph {
namespace {

constexpr int kMostMoves = 4;  // Keeps the pass linear in the graph.

bool is_f32(const Value& value) { return same_type(value.type, AK_F32); }

bool is_sum(const Node& node) {
  if (!node.op->is("reduce") && !node.op->is("pool")) return false;
  return node.text("function") != "max" && node.text("function") != "min";
}

bool is_arithmetic(const Node& node) {
  return node.op->has(Operator::kElementwise) || node.op->is("elementwise chain");
}

class Storage {
 public:
  explicit Storage(Program& program)
      : graph_(program.graph),
        target_(program.target),
        host_(program.target.host),
        links_(graph_) {}

  void choose(Node& node) {
    Value& result = graph_.values[node.outputs[0]];
    if (node.is_known || !takes_halves(node)) return;
    if (node.op->is("cast") || node.op->has(Operator::kMovesElements)) return follow_input(node);
    const std::optional<DLDataType> type = wanted_by(node.outputs[0]);
    if (!type || !target_.stores(*type) || !is_f32(result) || result.is_known) return;
    if (is_statistic(node)) {
      statistics_.insert(node.outputs[0]);
      return;
    }
    if (has_weights(node) && (!result.narrow || !fold_scales(node, *type))) return;
    mark(node, *type);
  }

 private:
  // The type that the model gives the value, or else rounds it to at once.
  std::optional<DLDataType> wanted_by(int value) const {
    if (graph_.values[value].narrow) return graph_.values[value].narrow;
    const int reader = links_.only_reader(value);
    if (reader == kAbsent || !graph_.nodes[reader].op->is("cast")) return {};
    const DLDataType type = graph_.values[graph_.nodes[reader].outputs[0]].type;
    return is_half(type) ? std::optional(type) : std::nullopt;
  }

  // Whether all that read the value, or a rearrangement of it, are such nodes.
  bool is_only_read_by(int value, bool (*is_such)(const Node&)) const {
    std::vector<int> waiting{value};
    for (int moves = 0; !waiting.empty(); ++moves) {
      const std::vector<int>& readers = links_.readers[waiting.back()];
      waiting.pop_back();
      for (const int reader : readers) {
        if (reader == kAbsent || graph_.nodes[reader].op->is("cast")) return false;
        const Node& node = graph_.nodes[reader];
        const bool rearranges = node.op->has(Operator::kMovesElements) || node.op->is("pad");
        if (rearranges && moves < kMostMoves) {
          waiting.insert(waiting.end(), node.outputs.begin(), node.outputs.end());
        } else if (!is_such(node) && !node.op->has(Operator::kReadsOnlyShape)) {
          return false;
        }
      }
    }
    return true;
  }

  // A sum's terms, the sum, or a function of it. Squares and their totals overflow f16 long before
  // a norm does, and a total near 1 loses its logarithm, so these stay f32.
  bool is_statistic(const Node& node) const {
    const int result = node.outputs[0];
    if ((is_arithmetic(node) || follows_from_statistics(node)) && is_only_read_by(result, is_sum))
      return true;
    if (!is_only_read_by(result, is_arithmetic)) return false;
    if (is_sum(node)) {
      return node.text("function") == "sum" ||
             !is_half(graph_.values[node.inputs[0]].stored_type());
    }
    return follows_from_statistics(node);
  }

  bool follows_from_statistics(const Node& node) const {
    const auto is_statistic_or_constant = [&](int value) {
      return value == kAbsent || statistics_.count(value) > 0 ||
             graph_.values[value].role == Value::kConstant;
    };
    return (is_arithmetic(node) || node.op->is("pad")) &&
           std::all_of(node.inputs.begin(), node.inputs.end(), is_statistic_or_constant);
  }

  // These change no number, so their results may be as narrow as all that they are made of.
  void follow_input(const Node& node) {
    const Value& source = graph_.values[node.inputs[0]];
    const DLDataType type = source.stored_type();
    const auto is_alike = [&](int value) {
      return value == kAbsent || !is_real(graph_.values[value].type) ||
             same_type(graph_.values[value].stored_type(), type) ||
             same_type(graph_.values[value].narrow.value_or(AK_F32), type);
    };
    const bool would_alias_state = node.op->is("cast") && source.is_overwritten;
    if (!is_half(type) || !target_.stores(type) || would_alias_state ||
        !std::all_of(node.inputs.begin(), node.inputs.end(), is_alike))
      return;
    for (const int output : node.outputs) {
      Value& result = graph_.values[output];
      if (is_f32(result) && !result.is_known) result.stored = type;
    }
  }

  void mark(Node& node, DLDataType type) {
    graph_.values[node.outputs[0]].stored = type;
    round_constants(node, type);
    for (Node& part : node.parts) {
      const bool is_last = part.outputs == node.outputs;
      if (takes_halves(part) && part.op->has(Operator::kMovesElements)) {
        follow_input(part);
      } else if (takes_halves(part) && (is_last || graph_.values[part.outputs[0]].narrow)) {
        mark(part, type);
      }
    }
  }

  // Null if that would make a number infinite.
  std::optional<Array> rounded(const Array& exact, DLDataType type) const {
    const float most = same_type(type, AK_F16) ? 65504 : 0x1.fep127F;
    const Array dense = Array::copy_of(exact);
    Array result(type, Dims(exact));
    const auto* first = reinterpret_cast<const float*>(element_address(dense));
    if (std::any_of(first, first + element_count(dense),
                    [&](float each) { return std::isfinite(each) && std::fabs(each) > most; }))
      return {};
    const std::string name = type_name(type);
    call(host_, ak_cast_op(), {{exact}, {result}, {string_attribute("to", name.c_str())}});
    return result;
  }

  // Those that were narrow in the model, and those that passes have made of such.
  void round_constants(Node& node, DLDataType type) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.has_input(i)) continue;
      const Value& value = graph_.values[node.inputs[i]];
      const bool was_narrow =
          value.narrow || (has_weights(node) && (i == kBias || i == kScales) && value.name.empty());
      if (value.host_data() == nullptr || !is_f32(value) || !was_narrow || repeats(*value.data) ||
          (value.shape.count() == 1 && !has_weights(node)))
        continue;
      const auto [entry, is_new] =
          rounded_.try_emplace({node.inputs[i], type.code}, node.inputs[i]);
      if (is_new) {
        if (std::optional<Array> narrow = rounded(*value.data, type))
          entry->second = graph_.add_constant(std::move(*narrow));
      }
      node.inputs[i] = entry->second;
    }
  }

  // Before the weights are rounded. False if they would then overflow.
  bool fold_scales(Node& node, DLDataType type) {
    const Value& weights = graph_.values[node.inputs[kWeights]];
    if (!node.op->is("conv") || !node.has_input(kScales) || weights.host_data() == nullptr ||
        !is_f32(weights) || !weights.narrow)
      return true;
    Dims along_filters = weights.shape;
    for (int axis = 1; axis < weights.rank; ++axis) along_filters[axis] = 1;
    const Array scaled(AK_F32, weights.shape);
    call(host_, ak_binary_op(),
         {{*weights.data, restrided(*graph_.values[node.inputs[kScales]].data, along_filters)},
          {scaled},
          {string_attribute("function", "multiply")}});
    std::optional<Array> narrow = rounded(scaled, type);
    if (!narrow) return false;
    const int index = graph_.add_constant(std::move(*narrow));
    for (Node* each : {&node, node.parts.empty() ? &node : node.parts.data()}) {
      each->inputs[kWeights] = index;
      each->inputs[kScales] = kAbsent;
    }
    return true;
  }

  Graph& graph_;
  const Target& target_;
  const Context& host_;
  Links links_;
  std::set<int> statistics_;
  std::map<std::pair<int, int>, int> rounded_;
};

}  // namespace

void store_halves(Program& program) {
  if (program.target.on_cpu()) return;
  Storage storage(program);
  for (Node& node : program.graph.nodes)
    program.graph.naming(node.source, [&] { storage.choose(node); });
}

}  // namespace autokernel::graph
