#include "src/graph/fusion.h"

namespace autokernel::graph {
namespace {

// Which axis of the weights becomes the result's axis 1, if they are constants.
std::optional<int> filter_axis(const Graph& graph, const Node& product) {
  if (!graph.values[product.inputs[1]].data) return std::nullopt;
  const int rank = graph.values[product.inputs[1]].data->rank;
  if (product.op == "Conv" && rank == 4) return 0;
  if (product.op != "Gemm" || rank != 2 || product.get("beta", 1.0F) != 1) return std::nullopt;
  return product.integer("transB", 0) != 0 ? 0 : 1;
}

int add_constant(Graph& graph, const Array& data) {
  graph.values.push_back({"", AK_F32, data.rank, true, data});
  return static_cast<int>(graph.values.size()) - 1;
}

void absorb(Graph& graph, Node& product, Node& norm, bool owns_weights, const Context& host) {
  const std::optional<int> axis = filter_axis(graph, product);
  if (!axis || norm.inputs.size() != 5) return;
  const Array weights = *graph.values[product.inputs[1]].data;
  const int64_t count = weights.shape[*axis];
  const auto is_vector = [&](int value) {
    return value != kAbsent && graph.values[value].data &&
           shape_of(*graph.values[value].data) == Shape{count};
  };
  if (!std::all_of(norm.inputs.begin() + 1, norm.inputs.end(), is_vector) ||
      (product.has_input(2) && !is_vector(product.inputs[2]))) {
    return;
  }
  const auto data = [&](const Node& node, int index) -> Tensor {
    return *graph.values[node.inputs[index]].data;
  };
  const auto as_row = [&](const Tensor& vector) { return broadcast_to(vector, {1, count}); };
  const float zero = 0, epsilon = norm.get("epsilon", 1e-5F);
  const Tensor zeros = broadcast_to(Tensor(&zero, {}), {count});
  const Array bias(AK_F32, {count}), scaled(AK_F32, shape_of(weights));
  batch_norm(host, as_row(product.has_input(2) ? data(product, 2) : zeros), data(norm, 1),
             data(norm, 2), data(norm, 3), data(norm, 4), as_row(bias), epsilon);
  batch_norm(host, weights.transposed(*axis, 1), data(norm, 1), zeros, zeros, data(norm, 4),
             scaled.transposed(*axis, 1), epsilon);
  if (owns_weights) graph.values[product.inputs[1]].data.reset();
  product.inputs = {product.inputs[0], add_constant(graph, scaled), add_constant(graph, bias)};
  norm.is_absorbed = true;
}

}  // namespace

void absorb_batch_norms(Graph& graph, const Context& host) {
  const Links links(graph);
  for (Node& product : graph.nodes) {
    const int reader = is_product(product) ? links.only_reader(product.outputs[0]) : kAbsent;
    if (reader == kAbsent || graph.nodes[reader].op != "BatchNormalization" ||
        !product.has_input(1))
      continue;
    absorb(graph, product, graph.nodes[reader], links.only_reader(product.inputs[1]) != kAbsent,
           host);
  }
}

}  // namespace autokernel::graph
