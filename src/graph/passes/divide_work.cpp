#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"

namespace autokernel::graph {
namespace {

// A few numbers that follow from extents, such as attention's scale, are worth knowing.
void mark_small_results(Graph& graph) {
  std::vector<bool> is_small(graph.values.size());
  const auto is_small_input = [&](int index) {
    if (index == kAbsent) return true;
    const Value& value = graph.values[index];
    return is_small[index] || !value.terms.empty() ||
           (value.host_data() != nullptr && value.shape.count() <= AK_MAX_RANK);
  };
  for (Node& node : graph.nodes) {
    const bool stays_small = node.op->has(Operator::kElementwise) ||
                             (node.op->home != nullptr && node.op->has(Operator::kMayAlias));
    node.is_known = stays_small && node.inputs.size() <= AK_MAX_RANK &&
                    std::all_of(node.inputs.begin(), node.inputs.end(), is_small_input);
    is_small[node.outputs[0]] = node.is_known;
  }
}

// What is wanted of each value, found from the outputs backwards.
class Demand {
 public:
  explicit Demand(Program& program)
      : program_(program),
        graph_(program.graph),
        shapes_(graph_.values.size()),
        data_(shapes_),
        terms_(program.terms.size()) {}

  void want_data(int value) {
    data_[value] = true;
    want_shape(value);
  }

  bool wants_shapes(const Node& node) const { return is_write(node) || has_any(shapes_, node); }
  bool wants_data(const Node& node) const { return is_write(node) || has_any(data_, node); }
  bool wants_term(size_t term) const { return terms_[term]; }

  void pass_to_inputs(Node& node) {
    node.is_known |= node.op->has(Operator::kInfersElements);
    for (const int output : node.outputs) node.is_known |= graph_.values[output].is_known;
    for (const int output : node.outputs) graph_.values[output].is_known = node.is_known;
    if (node.is_known && is_write(node)) reject("a shape depends on what it writes");
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.has_input(i)) continue;
      want_shape(node.inputs[i]);
      if (node.op->has(Operator::kReadsOnlyShape)) continue;
      if (node.is_known || node.op->takes_list(i)) {
        want_known(graph_.values[node.inputs[i]]);
      } else if (wants_data(node)) {
        want_data(node.inputs[i]);
      }
    }
  }

 private:
  static bool has_any(const std::vector<bool>& flags, const Node& node) {
    return std::any_of(node.outputs.begin(), node.outputs.end(),
                       [&](int value) { return flags[value]; });
  }

  static void want_known(Value& value) {
    if (value.role == Value::kConstant && value.host_data() == nullptr)
      reject("the constant \"", value.name, "\" decides a shape, and must be on the host");
    value.is_known = true;
  }

  void want_shape(int value) {
    if (shapes_[value]) return;
    shapes_[value] = true;
    for (std::vector<int> open = graph_.values[value].terms; !open.empty();) {
      const int index = open.back();
      open.pop_back();
      if (terms_[index]) continue;
      terms_[index] = true;
      const Term& term = program_.terms[index];
      if (term.kind == Term::kExtent) {
        shapes_[term.a] = true;
      } else {
        open.insert(open.end(), {term.a, term.b, term.c});
      }
    }
  }

  const Program& program_;
  Graph& graph_;
  std::vector<bool> shapes_, data_, terms_;
};

}  // namespace

void divide_work(Program& program) {
  Graph& graph = program.graph;
  mark_small_results(graph);
  Demand demand(program);
  for (const int value : graph.outputs) demand.want_data(value);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (demand.wants_shapes(*node)) {
      graph.naming(node->source, [&] { demand.pass_to_inputs(*node); });
      program.inferences.push_back(*node);
    }
    if (node->is_known || !demand.wants_data(*node)) *node = {};
  }
  std::reverse(program.inferences.begin(), program.inferences.end());
  drop_empty_nodes(graph);
  for (size_t term = 0; term < program.terms.size(); ++term) {
    if (demand.wants_term(term) && program.terms[term].kind != Term::kNumber)
      program.live_terms.push_back(static_cast<int>(term));
  }
}

}  // namespace autokernel::graph
