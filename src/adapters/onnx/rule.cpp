#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {
namespace {

// A later opset may change what an op means.
constexpr int kNewestVersion = 29;

void call_own_op(Site& site) {
  Attributes attributes;
  for (const auto& [name, value] : site.node.attributes) {
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      attributes.push_back(int_attribute(name.c_str(), *integer));
    } else if (const auto* real = std::get_if<float>(&value)) {
      attributes.push_back(float_attribute(name.c_str(), *real));
    } else if (const auto* text = std::get_if<std::string>(&value)) {
      attributes.push_back(string_attribute(name.c_str(), text->c_str()));
    } else {
      reject("attribute ", name, " is not an integer, a float or a string");
    }
  }
  std::vector<DLDataType> types;
  types.reserve(site.node.outputs.size());
  for (size_t i = 0; i < site.node.outputs.size(); ++i)
    types.push_back((site.node.has_output(i) ? site.output(i).type : std::nullopt)
                        .value_or(site.input(0).type.value_or(AK_F32)));
  site.add({"", site.inputs(), site.outputs(), attributes, "", site.node.own, types});
}

void check_values(const Model& model, const Node& node, const std::vector<int>& values) {
  for (const int index : values) {
    if (index == kAbsent) continue;
    const Value& value = model.values[index];
    const bool reads_nibbles = node.op.find("DequantizeLinear") != std::string::npos ||
                               node.op == "com.microsoft::GatherBlockQuantized";
    if (!value.type || (value.holds_nibbles && !reads_nibbles))
      decline(value.name, " is not a tensor of a type that we have");
    if (value.rank > AK_MAX_RANK)
      decline(value.name, " has ", value.rank, " axes; the limit is ", AK_MAX_RANK);
  }
}

}  // namespace

void Candidate::require_input(size_t index, std::initializer_list<DLDataType> types) const {
  if (!node.has_input(index)) return;
  const DLDataType type = *input(index).type;
  const bool takes_floats = std::any_of(types.begin(), types.end(), is_real);
  if (takes_floats && is_real(type) && type.bits == 16) return;
  require_type(input(index).name.c_str(), Tensor(nullptr, type, {}), types);
}

void Candidate::require_inputs(std::initializer_list<DLDataType> types) const {
  for (size_t index = 0; index < node.inputs.size(); ++index) require_input(index, types);
}

void takes_any_type(const Candidate& /*candidate*/) {}
void takes_f32(const Candidate& candidate) { candidate.require_inputs({AK_F32}); }
void takes_f32_first(const Candidate& candidate) { candidate.require_input(0, {AK_F32}); }

Graph::Names Site::inputs() const {
  Graph::Names names;
  while (names.size() < node.inputs.size()) names.push_back(in(names.size()));
  return names;
}

Graph::Names Site::outputs() const {
  Graph::Names names;
  while (names.size() < node.outputs.size()) names.push_back(out(names.size()));
  return names;
}

std::string Site::list(size_t index, const char* name) {
  return node.attributes.count(name) > 0 ? graph.list(node.get(name, Shape{})) : in(index);
}

std::string Site::step(const char* op, Graph::Names sources, Attributes attributes) {
  std::string result = graph.new_name(node.name);
  add({op, std::move(sources), {result}, std::move(attributes)});
  return result;
}

void Site::give(const char* op, Graph::Names sources, Attributes attributes, size_t index) {
  add({op, std::move(sources), {out(index)}, std::move(attributes)});
}

void Site::give_as_declared(const char* op, Graph::Names sources, Attributes attributes,
                            DLDataType type) {
  if (same_type(type, *output(0).type)) return give(op, std::move(sources), std::move(attributes));
  const std::string to = type_name(*output(0).type);
  give("cast", {step(op, std::move(sources), std::move(attributes))},
       {string_attribute("to", to.c_str())});
}

void Site::add(Graph::Node added) {
  added.name = node.name;
  added.kind = node.op.c_str();
  graph.add(added);
  ++nodes_added;
}

std::function<void(Site&)> as(const char* op) {
  return [op](Site& site) { site.give(op, site.inputs()); };
}

const Rule& rule_for(const Model& model, const Node& node) {
  static const Rule own{"", 1, takes_any_type, call_own_op};
  if (node.own != nullptr) return own;
  std::optional<Error> refusal;
  for (const auto rules :
       {elementwise_rules, movement_rules, layer_rules, quantized_rules, block_rules}) {
    for (const Rule& rule : rules()) {
      if (node.op != rule.op) continue;
      if (node.version < rule.oldest_version || node.version > kNewestVersion) {
        decline("it is of opset ", node.version, "; expected ", rule.oldest_version, " to ",
                kNewestVersion);
      }
      check_values(model, node, node.inputs);
      check_values(model, node, node.outputs);
      try {
        rule.check({model, node});
        return rule;
      } catch (const Error& error) {
        if (!refusal) refusal = error;
      }
    }
  }
  decline(refusal ? refusal->what() : "there is no kernel for " + node.op);
}

}  // namespace autokernel::onnx
