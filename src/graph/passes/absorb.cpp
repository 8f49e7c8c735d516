#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"

namespace autokernel::graph {
namespace {

using Channels = std::vector<double>;

// What a matmul or a convolution, and the nodes after it, do to each channel's sum.
class ChannelMap {
 public:
  ChannelMap(const Graph& graph, const Node& lead, const Value& weights)
      : graph_(graph), rank_(graph.values[lead.outputs[0]].rank) {
    const bool is_conv = lead.op->is("conv");
    if (is_conv ? !weights.data : weights.host_data() == nullptr || weights.rank != 2) return;
    later_axes_ = weights.rank - 2;
    scales_.assign(weights.shape[is_conv ? 0 : 1], 1);
    biases_ = lead.has_input(kBias) ? vector_in(lead.inputs[kBias]) : Channels(scales_.size());
    has_bias_ = lead.has_input(kBias);
  }

  // False if the node, which reads `value`, does anything else.
  bool takes(const Node& node, int value) {
    if (biases_.empty()) return false;
    if (node.op->is("batch_norm")) return node.inputs[0] == value && takes_norm(node);
    if (node.inputs.size() != 2 || !node.has_input(1)) return false;
    const bool is_first = node.inputs[0] == value;
    Channels other = spread_over_channels(node.inputs[is_first ? 1 : 0]);
    if (node.op->is("add")) return then(Channels(scales_.size(), 1), other);
    if (node.op->is("multiply")) return then(other, Channels(scales_.size()));
    for (double& each : other) each = node.op->is("divide") ? 1 / each : -each;
    if (is_first && node.op->is("subtract")) return then(Channels(scales_.size(), 1), other);
    return is_first && node.op->is("divide") && then(other, Channels(scales_.size()));
  }

  void give_to(Graph& graph, Node& lead) const {
    const auto constant_of = [&](const Channels& numbers) {
      const std::vector<float> floats(numbers.begin(), numbers.end());
      return graph.add_constant(
          Array::copy_of(Tensor(floats.data(), {static_cast<int64_t>(floats.size())})));
    };
    lead.inputs.resize(kScales + 1, kAbsent);
    if (has_bias_) lead.inputs[kBias] = constant_of(biases_);
    if (scales_ != Channels(scales_.size(), 1)) lead.inputs[kScales] = constant_of(scales_);
  }

 private:
  // These give none if the value is no such constant.
  Channels elements_of(int value, bool fits) const {
    const Array* data = graph_.values[value].host_data();
    Channels numbers;
    if (data == nullptr || !fits) return numbers;
    for_each_index(*data, [&](const Index& at) { numbers.push_back(read_element(*data, at)); });
    if (numbers.size() == 1) numbers.resize(scales_.size(), double{numbers[0]});
    return numbers;
  }

  Channels vector_in(int value) const {
    return elements_of(value,
                       graph_.values[value].shape == Dims{static_cast<int64_t>(scales_.size())});
  }

  Channels spread_over_channels(int value) const {
    const Dims& shape = graph_.values[value].shape;
    const int axis = shape.size() - 1 - later_axes_;
    const auto count = static_cast<int64_t>(scales_.size());
    return elements_of(
        value,
        graph_.values[value].role == Value::kConstant && shape.size() <= std::max(rank_, 1) &&
            (shape.count() == 1 || (axis >= 0 && shape[axis] == count && shape.count() == count)));
  }

  bool takes_norm(const Node& norm) {
    Channels scales = vector_in(norm.inputs[1]), biases = vector_in(norm.inputs[2]);
    const Channels means = vector_in(norm.inputs[3]), variances = vector_in(norm.inputs[4]);
    if (rank_ != 2 + later_axes_ || scales.empty() || biases.empty() || means.empty() ||
        variances.empty())
      return false;
    for (size_t i = 0; i < scales.size(); ++i) {
      scales[i] /= std::sqrt(variances[i] + norm.real("epsilon"));
      biases[i] -= means[i] * scales[i];
    }
    return then(scales, biases);
  }

  // A huge scale could overflow in the weights where it would not in the sums.
  bool then(Channels scales, Channels biases) {
    constexpr double kLargestScale = 1e12;
    if (scales.empty() || biases.empty()) return false;
    for (size_t i = 0; i < scales.size(); ++i) {
      biases[i] += biases_[i] * scales[i];
      scales[i] *= scales_[i];
      if (!(std::fabs(scales[i]) < kLargestScale && std::isfinite(static_cast<float>(biases[i]))))
        return false;
    }
    has_bias_ |= biases != Channels(biases.size());
    scales_ = std::move(scales);
    biases_ = std::move(biases);
    return true;
  }

  const Graph& graph_;
  int rank_;
  int later_axes_ = 0;
  Channels scales_, biases_;
  bool has_bias_ = false;
};

}  // namespace

void absorb_constants(Program& program) {
  Graph& graph = program.graph;
  const Links links(graph);
  for (Node& lead : graph.nodes) {
    if (!has_weights(lead)) continue;
    // Narrow filters that lie on a device are read through a cast.
    int weights = lead.inputs[kWeights];
    if (const int writer = links.writers[weights];
        writer != kAbsent && graph.nodes[writer].op != nullptr &&
        graph.nodes[writer].op->is("cast") && lead.op->is("conv"))
      weights = graph.nodes[writer].inputs[0];
    ChannelMap map(graph, lead, graph.values[weights]);
    const int sums = lead.outputs[0];
    for (int next = 0; (next = links.only_reader(lead.outputs[0])) != kAbsent &&
                       graph.nodes[next].op != nullptr &&
                       map.takes(graph.nodes[next], lead.outputs[0]);) {
      program.absorbed_into[graph.nodes[next].source] = lead.source;
      lead.outputs = std::exchange(graph.nodes[next], {}).outputs;
    }
    if (lead.outputs[0] != sums) map.give_to(graph, lead);
  }
  drop_empty_nodes(graph);
}

}  // namespace autokernel::graph
