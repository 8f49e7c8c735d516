// The C functions that build a graph. One that fails leaves it as it was.
#include "src/graph/run/graph_handle.h"

#include "autokernel/struct_size.hpp"
#include "src/graph/ir/operator.h"
#include "src/graph/run/tensors.h"

namespace autokernel::graph {
namespace {

std::string name_from(const char* name) {
  if (name == nullptr || *name == '\0') reject("a value has no name");
  return name;
}

ak_status add_fed(ak_graph* handle, Value::Role role, const char* name, DLDataType type,
                  int32_t rank, const int64_t* shape) {
  return guarded([&] {
    Graph& graph = required(handle, "graph").graph;
    const std::string own = name_from(name);
    check_element_type(type);
    if (rank < AK_OPEN || rank > AK_MAX_RANK)
      reject("\"", own, "\" has rank ", rank, "; expected 0 to ", AK_MAX_RANK);
    const Dims extents = rank > 0 ? Dims(&required(shape, "shape"), shape + rank) : Dims();
    Dims least = extents;
    for (int axis = 0; axis < rank; ++axis) least[axis] = least[axis] == AK_OPEN ? 1 : least[axis];
    check_size(least);
    Value& value = graph.values[graph.inputs.emplace_back(graph.define(own, role))];
    std::tie(value.type, value.rank, value.shape) = std::tie(type, rank, extents);
  });
}

void set_attributes(const Graph& graph, const ak_node& given, Node& node) {
  for (int i = 0; i < given.attribute_count; ++i) {
    ak_attribute attribute = given.attributes[i];
    attribute.name = graph.kept(&required(attribute.name, "an attribute's name"));
    if (attribute.type == AK_ATTRIBUTE_STRING)
      attribute.string = graph.kept(&required(attribute.string, attribute.name));
    set_attribute(node, attribute);
  }
}

// With no values yet.
Node checked_node(const Graph& graph, const ak_node& given, int source) {
  if ((given.op == nullptr) == (given.definition == nullptr))
    reject("expected either an op or a definition");
  if (given.op != nullptr && std::strchr(given.op, ' ') != nullptr)
    reject("there is no op \"", given.op, "\"");
  Node node = node_of(given.op != nullptr ? given.op : "a definition", {}, {}, source);
  node.definition = given.definition;
  if (node.definition != nullptr) {
    for (int i = 0; i < node.definition->attribute_count; ++i)
      node.attributes.push_back(node.definition->attributes[i].default_value);
  }
  const Operator& op = *node.op;
  if (given.input_count < op.least_inputs || given.input_count > op.most_inputs) {
    reject("got ", given.input_count, " inputs; expected ",
           op.most_inputs == Operator::kAny ? "at least " : "", op.least_inputs,
           op.most_inputs == op.least_inputs || op.most_inputs == Operator::kAny
               ? ""
               : concat(" to ", op.most_inputs));
  }
  for (int i = 0; i < op.least_inputs; ++i) {
    if (given.inputs[i] == nullptr) reject("input ", i, " is missing");
  }
  if (given.output_count == 0 || (given.output_count > 1 && !op.has(Operator::kManyOutputs)))
    reject("got ", given.output_count, " outputs; expected ",
           op.has(Operator::kManyOutputs) ? "some" : "one");
  std::set<std::string> outputs;
  for (int i = 0; i < given.output_count; ++i) {
    if (given.output_types != nullptr) check_element_type(given.output_types[i]);
    if (given.outputs[i] == nullptr) continue;
    const auto found = graph.names.find(given.outputs[i]);
    if (!outputs.insert(given.outputs[i]).second ||
        (found != graph.names.end() && graph.values[found->second].role != Value::kMissing))
      reject("there is a value \"", given.outputs[i], "\" already");
  }
  set_attributes(graph, given, node);
  return node;
}

void add_node(Graph& graph, const ak_node& given) {
  const auto is_list = [](int32_t count, const auto* items) {
    return count == 0 || (count > 0 && items != nullptr);
  };
  if (!is_list(given.input_count, given.inputs) || !is_list(given.output_count, given.outputs) ||
      !is_list(given.attribute_count, given.attributes))
    reject("a node has a negative count, or a null list");
  const auto text = [](const char* each) { return each != nullptr ? each : ""; };
  const int source = static_cast<int>(graph.labels.size());
  graph.labels.push_back(
      {text(given.kind != nullptr         ? given.kind
            : given.definition != nullptr ? given.definition->name
                                          : given.op),
       text(given.name != nullptr || given.output_count == 0 ? given.name : given.outputs[0])});
  Node node;
  try {
    graph.naming(source, [&] { node = checked_node(graph, given, source); });
  } catch (...) {
    graph.labels.pop_back();
    throw;
  }
  for (int i = 0; i < given.input_count; ++i)
    node.inputs.push_back(given.inputs[i] != nullptr ? graph.value_named(given.inputs[i])
                                                     : kAbsent);
  for (int i = 0; i < given.output_count; ++i) {
    if (given.outputs[i] == nullptr) graph.values.emplace_back().role = Value::kResult;
    node.outputs.push_back(given.outputs[i] != nullptr
                               ? graph.define(given.outputs[i], Value::kResult)
                               : static_cast<int>(graph.values.size()) - 1);
    if (given.output_types != nullptr)
      graph.values[node.outputs.back()].type = given.output_types[i];
  }
  graph.nodes.push_back(std::move(node));
}

}  // namespace
}  // namespace autokernel::graph

using namespace autokernel;
using namespace autokernel::graph;

ak_status ak_graph_create(ak_graph** graph) {
  return guarded([&] {
    ak_graph*& result = required(graph, "graph");
    result = new ak_graph;
  });
}

void ak_graph_destroy(ak_graph* graph) { delete graph; }

ak_status ak_graph_input(ak_graph* graph, const char* name, DLDataType dtype, int32_t rank,
                         const int64_t* shape) {
  return add_fed(graph, Value::kInput, name, dtype, rank, shape);
}

ak_status ak_graph_state(ak_graph* graph, const char* name, DLDataType dtype, int32_t rank,
                         const int64_t* shape) {
  return add_fed(graph, Value::kState, name, dtype, rank, shape);
}

ak_status ak_graph_constant(ak_graph* graph, const char* name, const ak_tensor* tensor,
                            ak_lifetime lifetime) {
  return guarded([&] {
    Graph& whole = required(graph, "graph").graph;
    const Tensor given = checked_tensor(tensor, name_from(name));
    if (lifetime != AK_COPIED && lifetime != AK_LENT && lifetime != AK_BORROWED)
      reject("there is no lifetime ", lifetime);
    if (!on_host(given) && lifetime != AK_BORROWED)
      reject("\"", name, "\" is on a device, and so must be borrowed");
    Array data = lifetime == AK_COPIED || (is_empty(given) && on_host(given))
                     ? Array::copy_of(given)
                     : Array(given, nullptr, lifetime);
    const int index = whole.define(name, Value::kConstant);
    make_constant(whole.values[index], std::move(data));
  });
}

ak_status ak_graph_lend(ak_graph* graph, const char* name, const ak_tensor* tensor,
                        void (*release)(void*), void* user) {
  return guarded([&] {
    const std::shared_ptr<void> owner(user, &required(release, "release"));
    check(ak_graph_constant(graph, name, tensor, AK_LENT));
    Value& value = graph->graph.values[graph->graph.value_named(name)];
    if (value.data->lifetime == AK_LENT)
      make_constant(value, {*value.data, {owner, nullptr}, AK_LENT});
  });
}

ak_status ak_graph_node(ak_graph* graph, const ak_node* node) {
  return guarded([&] {
    add_node(required(graph, "graph").graph,
             completed(node, "node", offsetof(ak_node, attributes)));
  });
}

ak_status ak_graph_output(ak_graph* graph, const char* name) {
  return guarded([&] {
    Graph& whole = required(graph, "graph").graph;
    const int index = whole.outputs.emplace_back(whole.value_named(name_from(name)));
    whole.values[index].is_output = true;
  });
}
