// The additions and the activation that a product's own kernel can do.
#include "src/graph/fusion.h"

namespace autokernel::graph {
namespace {

// False if the node is no such activation.
bool take_activation(const Graph& graph, const Node& node, Node& product) {
  if (node.op == "Gelu" && node.text("approximate", "none") == "none") {
    product.attributes["activation"] = std::string("gelu");
    return true;
  }
  std::optional<float> low = 0.0F, high = HUGE_VALF;
  if (node.op == "Clip") {
    low = node.has_input(1) ? number_in(graph, node.inputs[1])
                            : node.get("min", std::numeric_limits<float>::lowest());
    high = node.has_input(2) ? number_in(graph, node.inputs[2])
                             : node.get("max", std::numeric_limits<float>::max());
  }
  if ((node.op != "Relu" && node.op != "Clip") || !low || !high || !(*low <= *high)) return false;
  product.attributes["activation"] = std::string("clamp");
  product.attributes["clamp_min"] = *low;
  product.attributes["clamp_max"] = *high;
  return true;
}

class Endings {
 public:
  explicit Endings(const Graph& graph)
      : graph_(graph),
        links_(graph),
        fusions_(recognised_in(links_)),
        owners_(graph.nodes.size(), kAbsent) {
    for (size_t i = 0; i < fusions_.size(); ++i) own(i);
  }

  std::vector<Fusion> all() {
    for (int index = 0; index < static_cast<int>(graph_.nodes.size()); ++index) {
      const Node& node = graph_.nodes[index];
      if (owners_[index] != kAbsent || !is_product(node)) continue;
      Fusion fusion{node, rule_for(graph_, node).lower, {index}, index};
      fusion.whole.inputs.resize(kFirstAddend, kAbsent);
      while (add_next(fusion)) continue;
      add_activation(fusion);
      if (fusion.parts.size() == 1) continue;
      fusions_.push_back(std::move(fusion));
      own(fusions_.size() - 1);
    }
    const auto is_merged = [](const Fusion& fusion) { return fusion.parts.empty(); };
    fusions_.erase(std::remove_if(fusions_.begin(), fusions_.end(), is_merged), fusions_.end());
    return std::move(fusions_);
  }

 private:
  void own(size_t fusion) {
    for (const int part : fusions_[fusion].parts) owners_[part] = static_cast<int>(fusion);
  }

  int next_of(const Fusion& fusion) const {
    const int reader = links_.only_reader(fusion.whole.outputs[0]);
    return reader != kAbsent && owners_[reader] == kAbsent ? reader : kAbsent;
  }

  void append(Fusion& fusion, int part) const {
    fusion.parts.push_back(part);
    fusion.whole.outputs = graph_.nodes[part].outputs;
  }

  // A kernel takes two addends, of which one is a bias.
  bool add_next(Fusion& fusion) const {
    const int next = next_of(fusion);
    if (next == kAbsent) return false;
    const Node& node = graph_.nodes[next];
    std::vector<int>& inputs = fusion.whole.inputs;
    if (!node.is_absorbed) {
      const size_t addends = inputs.size() - kFirstAddend + (fusion.whole.has_input(2) ? 1 : 0);
      if ((node.op != "Add" && node.op != "Sum") || node.inputs.size() != 2 || addends == 2)
        return false;
      inputs.push_back(node.inputs[node.inputs[0] == fusion.whole.outputs[0] ? 1 : 0]);
    }
    append(fusion, next);
    return true;
  }

  void add_activation(Fusion& fusion) {
    const int result = fusion.whole.outputs[0];
    if (const int next = next_of(fusion); next != kAbsent) {
      const Node& node = graph_.nodes[next];
      if (node.inputs[0] == result && take_activation(graph_, node, fusion.whole))
        append(fusion, next);
      return;
    }
    // It may have come in pieces, several of which read the product.
    const std::vector<int>& readers = links_.readers[result];
    if (readers.empty() || readers.back() == kAbsent || owners_[readers[0]] == kAbsent) return;
    const int owner = owners_[readers[0]];
    Fusion& pieces = fusions_[owner];
    if (!std::all_of(readers.begin(), readers.end(),
                     [&](int reader) { return owners_[reader] == owner; }) ||
        !take_activation(graph_, pieces.whole, fusion.whole)) {
      return;
    }
    for (const int part : std::exchange(pieces.parts, {})) append(fusion, part);
    fusion.least_rank = pieces.least_rank;
  }

  const Graph& graph_;
  Links links_;
  std::vector<Fusion> fusions_;
  std::vector<int> owners_;  // For each node, the fusion that it is in.
};

}  // namespace

std::vector<Fusion> fusions_in(const Graph& graph) { return Endings(graph).all(); }

}  // namespace autokernel::graph
