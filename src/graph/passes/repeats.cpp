#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"

namespace autokernel::graph {
namespace {

// Equal for nodes that give the same result. Exporters give each node its own small constants.
std::string signature_of(const Graph& graph, const Node& node) {
  std::string signature = node.op->name;
  const auto add = [&](const auto& plain) {
    signature.append(reinterpret_cast<const char*>(&plain), sizeof plain);
  };
  for (const ak_attribute& attribute : node.attributes) {
    add(attribute.integer);
    add(attribute.real);
    add(reinterpret_cast<uintptr_t>(attribute.type == AK_ATTRIBUTE_STRING ? attribute.string
                                                                          : nullptr));
  }
  for (const int input : node.inputs) {
    const Value* value = input != kAbsent ? &graph.values[input] : nullptr;
    const Array* data = value != nullptr ? value->host_data() : nullptr;
    const bool is_small = data != nullptr && value->shape.count() <= AK_MAX_RANK && is_dense(*data);
    if (!is_small && (value == nullptr || value->terms.empty())) {
      signature += concat("v", input, ";");
      continue;
    }
    signature += concat(is_small ? "c" : "t", type_name(value->type), value->shape.text());
    for (const int term : value->terms) add(term);
    if (is_small && !is_empty(*data)) signature.append(element_address(*data), dense_bytes(*data));
  }
  return signature;
}

// DenseNet's layers each add one part to the list. The earlier result can then lie inside this one,
// and nothing is copied.
void extend_earlier_concat(const Graph& graph,
                           const std::unordered_map<std::string, const Node*>& firsts,
                           Node& concat) {
  if (!concat.op->is("concat") || concat.inputs.size() < 3) return;
  Node shorter = concat;
  shorter.inputs.pop_back();
  if (const auto found = firsts.find(signature_of(graph, shorter)); found != firsts.end())
    concat.inputs = {found->second->outputs[0], concat.inputs.back()};
}

}  // namespace

void merge_repeats(Program& program) {
  Graph& graph = program.graph;
  std::unordered_map<std::string, const Node*> firsts;
  std::unordered_map<int, int> replacements;
  const auto replace = [&](int& value) {
    if (const auto found = replacements.find(value); found != replacements.end())
      value = found->second;
  };
  for (Node& node : graph.nodes) {
    std::for_each(node.inputs.begin(), node.inputs.end(), replace);
    const Value& result = graph.values[node.outputs[0]];
    if (result.is_output) extend_earlier_concat(graph, firsts, node);
    if (node.outputs.size() > 1 || node.definition != nullptr || is_write(node) || result.is_output)
      continue;
    // It would hide the patterns that later passes look for.
    if (node.op->is("identity") && !graph.values[node.inputs[0]].is_fed() &&
        !graph.values[node.inputs[0]].is_overwritten) {
      replacements[node.outputs[0]] = node.inputs[0];
      node = {};
      continue;
    }
    const auto [first, is_new] = firsts.emplace(signature_of(graph, node), &node);
    if (is_new) {
      extend_earlier_concat(graph, firsts, node);
      continue;
    }
    replacements[node.outputs[0]] = first->second->outputs[0];
    program.absorbed_into[node.source] = first->second->source;
    node = {};
  }
  for (Term& term : program.terms) {
    if (term.kind == Term::kExtent) replace(term.a);
  }
  drop_empty_nodes(graph);
}

}  // namespace autokernel::graph
