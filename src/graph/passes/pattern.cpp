#include "src/graph/passes/pattern.h"

namespace autokernel::graph {

int Match::operator[](const std::string& name) const {
  const auto found = values.find(name);
  return found != values.end() ? found->second : kAbsent;
}

bool Match::is_closed() const {
  const auto is_inside = [&](int node) {
    return std::binary_search(nodes.begin(), nodes.end(), node);
  };
  return std::all_of(nodes.begin(), nodes.end() - 1,
                     [&](int node) {
                       const std::vector<int>& readers =
                           links->readers[links->graph.nodes[node].outputs[0]];
                       return links->can_wait(node) &&
                              std::all_of(readers.begin(), readers.end(), is_inside);
                     }) &&
         std::all_of(values.begin(), values.end(), [&](const auto& bound) {
           // Names in capitals are of the pattern's own results. Any other is an input of the
           // whole.
           return std::isupper(bound.first[0]) != 0 || !is_inside(links->writers[bound.second]);
         });
}

Pattern any(const char* name) {
  return [name](Match& match, int value) {
    return match.values.emplace(name, value).first->second == value;
  };
}

Pattern named(const char* name, Pattern pattern) {
  return [name, pattern = std::move(pattern)](Match& match, int value) {
    Match trial = match;
    if (!pattern(trial, value) || !any(name)(trial, value)) return false;
    match = std::move(trial);
    return true;
  };
}

Pattern constant(const char* name) {
  return named(name, [](Match& match, int value) {
    return match.links->graph.values[value].host_data() != nullptr;
  });
}

Pattern weights(const char* name) {
  return named(name, [](Match& match, int value) {
    const Graph& graph = match.links->graph;
    const int writer = match.links->writers[value];
    const Node* node = writer != kAbsent ? &graph.nodes[writer] : nullptr;
    const bool is_cast = node != nullptr && node->op != nullptr && node->op->is("cast");
    return graph.values[is_cast ? node->inputs[0] : value].role == Value::kConstant;
  });
}

Pattern scalar(const char* name) { return named(name, number(NAN)); }

// NaN takes any number. Exporters round their constants to six digits or more, or to the
// model's type.
Pattern number(double wanted) {
  return [wanted](Match& match, int value) {
    const std::optional<float> found = number_in(match.links->graph, value);
    const double error = std::max<double>(match.links->graph.values[value].rounding, 2e-6);
    return found && !std::isnan(*found) &&
           (std::isnan(wanted) || *found == wanted ||
            std::fabs(*found - wanted) < error * std::fabs(wanted));
  };
}

Pattern op(const char* name, std::vector<Pattern> inputs) {
  return [name, inputs = std::move(inputs)](Match& match, int value) {
    const int index = match.links->writers[value];
    if (index == kAbsent) return false;
    const Node& node = match.links->graph.nodes[index];
    if (node.op == nullptr || !node.op->is(name) || node.inputs.size() < inputs.size())
      return false;
    for (size_t swap = 0; swap < (node.op->is("add") || node.op->is("multiply") ? 2 : 1); ++swap) {
      Match trial = match;
      size_t i = 0;
      while (i < inputs.size() && node.has_input(i ^ swap) &&
             inputs[i](trial, node.inputs[i ^ swap]))
        ++i;
      if (i < inputs.size()) continue;
      const auto place = std::lower_bound(trial.nodes.begin(), trial.nodes.end(), index);
      if (place == trial.nodes.end() || *place != index) trial.nodes.insert(place, index);
      match = std::move(trial);
      return true;
    }
    return false;
  };
}

Pattern first_of(std::vector<Pattern> choices) {
  return [choices = std::move(choices)](Match& match, int value) {
    return std::any_of(choices.begin(), choices.end(),
                       [&](const Pattern& each) { return each(match, value); });
  };
}

}  // namespace autokernel::graph
