#include "src/graph/lowering.h"

namespace autokernel::graph {
namespace {

std::vector<bool> needed_by_plans(const Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto is_needed = [&](int value) { return value != kAbsent && needed[value]; };
    const bool folds = !reads_only_shape(*node) &&
                       std::any_of(node->outputs.begin(), node->outputs.end(), is_needed);
    const uint32_t known = folds ? Rule::kAll : rule_for(graph, *node).known_inputs;
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (node->has_input(i) && ((known >> std::min<size_t>(i, 31)) & 1) != 0)
        needed[node->inputs[i]] = true;
    }
  }
  return needed;
}

class Lowerer {
 public:
  Lowerer(const Prepared& prepared, Constants constants, const Engine& engine, const Context& host)
      : prepared_(prepared),
        graph_(prepared.graph),
        builder_(engine, host, program_),
        values_(std::move(constants)),
        writers_(values_.size()) {
    program_.fates.resize(graph_.nodes.size());
  }

  Program run(const std::vector<Tensor>& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      Ref input(Tensor(nullptr, inputs[i].dtype, shape_of(inputs[i])), std::make_shared<Block>());
      input.block->bytes = dense_bytes(input);
      input.block->input = static_cast<int>(i);
      program_.inputs.push_back(prepared_.needed[graph_.inputs[i]] ? Ref(Array::copy_of(inputs[i]))
                                                                   : input);
      values_[graph_.inputs[i]] = program_.inputs.back();
    }
    std::vector<const Fusion*> fusions(graph_.nodes.size());
    for (const Fusion& fusion : prepared_.fusions) {
      for (const int part : fusion.parts) fusions[part] = &fusion;
    }
    for (int index = 0; index < static_cast<int>(fusions.size()); ++index) {
      if (fusions[index] == nullptr) {
        lower_alone(index);
      } else if (index == fusions[index]->parts.back() && !lower_whole(*fusions[index])) {
        for (const int part : fusions[index]->parts) lower_alone(part);
      }
    }
    for (const int value : graph_.outputs) {
      builder_.begin(writers_[value]);
      builder_.give(values_[value].value());
    }
    program_.plan_memory(builder_.on_cpu());
    return std::move(program_);
  }

 private:
  void lower_alone(int index) {
    const Node& node = graph_.nodes[index];
    naming(node, [&] { lower(node, rule_for(graph_, node).lower, index); });
  }

  // Any fault that is real comes up again in a part, under that part's name.
  bool lower_whole(const Fusion& fusion) {
    const auto steps = static_cast<std::ptrdiff_t>(program_.steps.size());
    try {
      lower(fusion.whole, fusion.lower, fusion.lead);
      if (values_[fusion.whole.outputs[0]]->rank < fusion.least_rank) decline("a number adds axes");
    } catch (const Error&) {
      program_.steps.erase(program_.steps.begin() + steps, program_.steps.end());
      return false;
    }
    for (const int part : fusion.parts)
      program_.fates[part] = {program_.fates[fusion.lead].is_folded, fusion.lead};
    return true;
  }

  void lower(const Node& node, Lowering lowering, int index) {
    const int first = *std::find_if(node.outputs.begin(), node.outputs.end() - 1,
                                    [](int value) { return value != kAbsent; });
    Site site{
        builder_, node, {}, first != kAbsent ? graph_.values[first].type.value_or(AK_F32) : AK_F32};
    for (const int value : node.inputs)
      site.inputs.push_back(value != kAbsent ? values_[value] : std::nullopt);
    builder_.begin(index, std::any_of(node.outputs.begin(), node.outputs.end(), [&](int value) {
                     return value != kAbsent && prepared_.needed[value];
                   }));
    const std::vector<Ref> results = lowering(site);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.has_output(i)) continue;
      values_[node.outputs[i]] = results.at(i);
      writers_[node.outputs[i]] = index;
    }
    program_.fates[index] = {results[0].is_known(), index};
  }

  const Prepared& prepared_;
  const Graph& graph_;
  Program program_;
  Builder builder_;
  Constants values_;
  std::vector<int> writers_;
};

}  // namespace

Prepared::Prepared(Graph source, const Context& host) : graph(std::move(source)) {
  absorb_batch_norms(graph, host);
  fusions = fusions_in(graph);
  needed = needed_by_plans(graph);
}

Constants constants_of(const Graph& graph) {
  Constants constants;
  constants.reserve(graph.values.size());
  for (const Value& value : graph.values) {
    constants.emplace_back();
    if (!value.data) continue;
    Block& block = *constants.back().emplace(*value.data).block;
    block.is_constant = block.follows_from_constants = true;
  }
  return constants;
}

Constants take_constants(Prepared& prepared) {
  Graph& graph = prepared.graph;
  Constants constants = constants_of(graph);
  Links links(graph);
  // Attention reads its products' weights as they are.
  for (const Fusion& fusion : prepared.fusions) {
    for (const int value : fusion.whole.inputs) {
      if (value != kAbsent && !is_product(fusion.whole)) links.readers[value].push_back(kAbsent);
    }
  }
  for (const Node& node : graph.nodes) {
    const int weights = is_product(node) && node.has_input(1) ? node.inputs[1] : kAbsent;
    if (weights == kAbsent || !constants[weights] || links.only_reader(weights) == kAbsent)
      continue;
    constants[weights]->block->is_only_packed = true;
    graph.values[weights].data.reset();
  }
  return constants;
}

Program lower(const Prepared& prepared, Constants constants, const std::vector<Tensor>& inputs,
              const Engine& engine, const Context& host) {
  return Lowerer(prepared, std::move(constants), engine, host).run(inputs);
}

}  // namespace autokernel::graph
