#include "src/graph/plan/inference.h"

namespace autokernel::graph {

Inference::Inference(const Program& program)
    : shapes(program.graph, program.target, program.terms),
      program_(program),
      news_(program.graph.values.size() + program.terms.size()) {
  const std::vector<Value>& values = program.graph.values;
  for (const Node& node : program.inferences) {
    for (const int input : node.inputs) {
      if (input == kAbsent || values[input].role == Value::kConstant) continue;
      sources_.add(input);
      for (const int term : values[input].terms)
        sources_.add(static_cast<int>(values.size()) + term);
    }
    sources_.end_list();
    earlier_terms_.push_back(node.earlier_terms);
  }
}

void Inference::update(const std::vector<Tensor>& inputs) {
  const Graph& graph = program_.graph;
  const bool was_whole = std::exchange(is_whole_, false);
  std::fill(news_.begin(), news_.end(), kNone);
  shapes.restart();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int value = graph.inputs[i];
    const bool is_known = graph.values[value].is_known;
    if (is_known) shapes.set_known(value, Array::copy_of(inputs[i]));
    if (std::exchange(shapes[value], Dims(inputs[i])) != Dims(inputs[i]) ||
        (is_known && shapes.has_new_elements(value)))
      news_[value] = kChanged;
  }
  int source = kAbsent;
  auto term = program_.live_terms.begin();
  const auto update_terms = [&](size_t limit) {
    for (; term != program_.live_terms.end() && static_cast<size_t>(*term) < limit; ++term) {
      source = program_.terms[*term].node;
      if (shapes.work_out_term(*term)) news_[graph.values.size() + *term] = kChanged;
    }
  };
  try {
    for (size_t i = 0; i < earlier_terms_.size(); ++i) {
      update_terms(earlier_terms_[i]);
      if (was_whole && !sources_.any_of(i, [&](int place) { return news_[place] == kChanged; }))
        continue;
      source = program_.inferences[i].source;
      update_node(program_.inferences[i]);
    }
    update_terms(program_.terms.size());
  } catch (const Error& error) {
    graph.blame(source, error);
  }
  is_whole_ = true;
}

void Inference::update_node(const Node& node) {
  const int first = node.outputs[0];
  const Dims before = shapes[first];
  shapes.infer(node);
  const bool is_same = node.outputs.size() == 1 && shapes[first] == before &&
                       !(node.is_known && shapes.has_new_elements(first));
  for (const int output : node.outputs) news_[output] = is_same ? kTouched : kChanged;
}

}  // namespace autokernel::graph
