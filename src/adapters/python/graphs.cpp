#include "src/adapters/python/graphs.h"

#include "autokernel/graph.hpp"
#include "src/adapters/python/conversions.h"
#include "src/adapters/python/gil.h"

namespace autokernel::python {
namespace {

using NodeReport = std::tuple<std::string, std::string, std::string, double, int32_t>;

std::vector<Tensor> tensors_of(const std::vector<Array>& arrays) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (const Array& array : arrays) tensors.push_back(array.tensor);
  return tensors;
}

void feed(const Graph& graph, const std::string& name, Type type, const std::optional<Shape>& shape,
          bool is_state) {
  is_state ? graph.state(name, dtype_from(type), shape.value())
           : graph.input(name, dtype_from(type), shape);
}

void add_node(const Graph& graph, const std::string& op, std::optional<OpHandle> definition,
              const Graph::Names& inputs, const Graph::Names& outputs,
              const std::vector<Type>& types, const Attributes& attributes,
              const std::string& name) {
  Graph::Node node{op,      inputs,
                   outputs, arguments_from({}, attributes).attributes,
                   name,    definition ? definition->op : nullptr};
  for (const Type& type : types) node.output_types.push_back(dtype_from(type));
  graph.add(node);
}

// It keeps the GIL, so that no other thread changes the graph.
Network compile(const Graph& graph, const Context& context, const std::optional<Context>& fallback,
                bool allow_tf32, bool allow_f16, bool allow_bf16, bool allow_winograd) {
  NetworkOptions options;
  options.allow_tf32 = allow_tf32 ? 1 : 0;
  options.allow_bf16 = allow_bf16 ? 1 : 0;
  options.allow_f16 = allow_f16 ? 1 : 0;
  options.forbid_winograd = allow_winograd ? 0 : 1;
  options.fallback = fallback ? fallback->get() : nullptr;
  return {context, graph, options};
}

std::pair<std::string, std::vector<NodeReport>> run(const Network& network,
                                                    const std::vector<Array>& inputs,
                                                    const std::vector<Array>& outputs,
                                                    bool profiles) {
  std::vector<NodeReport> nodes;
  Network::Hooks hooks;
  if (profiles) {
    hooks.report = [&](const ak_node_report& ran) {
      nodes.emplace_back(ran.name, ran.where, ran.kernels, ran.seconds, ran.fused_into);
    };
  }
  std::string reason = network.run(tensors_of(inputs), tensors_of(outputs), hooks);
  return {std::move(reason), std::move(nodes)};
}

}  // namespace

void define_graphs(nb::module_& module) {
  using Unlocked = nb::call_guard<ReleasedGil>;
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def("feed", feed)
      .def("constant",
           [](Graph& graph, const std::string& name, const Array& array, int lifetime) {
             graph.constant(array.tensor, static_cast<ak_lifetime>(lifetime), name);
           })
      .def("node", add_node)
      .def("output", &Graph::output)
      .def("compile", compile);
  nb::class_<Network>(module, "Network")
      .def(
          "infer",
          [](const Network& network, const std::vector<Array>& inputs) {
            return outlines_of(network.infer(tensors_of(inputs)));
          },
          Unlocked())
      .def("run", run, Unlocked());
}

}  // namespace autokernel::python
