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

void Candidate::require_only(std::initializer_list<size_t> inputs,
                             std::initializer_list<size_t> outputs,
                             std::initializer_list<const char*> attributes) const {
  const auto lacks = [](const auto& list, const auto& item) {
    return std::find(list.begin(), list.end(), item) == list.end();
  };
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.has_input(i) && lacks(inputs, i))
      decline("we do not take its input number ", i, ", ", input(i).name);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.has_output(i) && lacks(outputs, i))
      decline("we do not give its output number ", i, ", ", output(i).name);
  }
  for (const auto& [name, value] : node.attributes) {
    if (lacks(attributes, name)) decline("we do not know its attribute ", name);
  }
}

void Candidate::require_unset(std::initializer_list<const char*> flags) const {
  for (const char* flag : flags) {
    if (node.integer(flag, 0) > 0) decline("it sets ", flag);
  }
}

void Candidate::require_rank(size_t index, int least, int most) const {
  if (node.has_input(index) && (input(index).rank < least || input(index).rank > most)) {
    decline(input(index).name, " is not known to have ", least,
            least < most ? concat(" to ", most) : "", " axes");
  }
}

void takes_any_type(const Candidate& /*candidate*/) {}
void takes_f32(const Candidate& candidate) { candidate.require_inputs({AK_F32}); }
void takes_numbers(const Candidate& candidate) {
  if (!is_integer(*candidate.input(0).type)) candidate.require_inputs({AK_F32, AK_I32, AK_I64});
}
void takes_integers(const Candidate& candidate) {
  if (!is_integer(*candidate.input(0).type)) candidate.require_inputs({AK_I32, AK_I64});
}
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

std::string Site::extent(const std::string& value, int64_t axis) {
  return step(
      "shape", {value},
      {int_attribute("start", axis), int_attribute("end", axis == -1 ? AK_MAX_RANK : axis + 1)});
}

std::string Site::shaped(const std::string& value, const Shape& shape) {
  return step("reshape", {value, graph.list(shape)}, {int_attribute("copy_zeros", 1)});
}

std::string Site::part(const std::string& value, int64_t axis, const std::string& start,
                       const std::string& end) {
  return step("slice", {value, start.empty() ? graph.list({0}) : start,
                        end.empty() ? graph.list({INT64_MAX}) : end, graph.list({axis})});
}

Graph::Names Site::split(const std::string& value, int64_t axis, size_t count, const Shape& sizes) {
  Graph::Names parts(count);
  for (std::string& name : parts) name = graph.new_name(node.name);
  add({"split",
       {value, sizes.empty() ? "" : graph.list(sizes)},
       parts,
       {int_attribute("axis", axis)}});
  return parts;
}

std::string Site::as_i32(const std::string& value) {
  return step("cast", {value}, {string_attribute("to", "i32")});
}

std::string Site::count_to(const std::string& end) {
  return step("range", {graph.list({0}), end, graph.list({1})});
}

std::string Site::plus_input(const std::string& value, size_t index) {
  return node.has_input(index) ? step("add", {value, in(index)}) : value;
}

std::function<void(Site&)> as(const char* op) {
  return [op](Site& site) { site.give(op, site.inputs()); };
}

const Rule& rule_for(const Model& model, const Node& node) {
  static const Rule own{"", 1, takes_any_type, call_own_op};
  if (node.own != nullptr) return own;
  std::optional<Error> refusal;
  for (const auto rules :
       {elementwise_rules, movement_rules, matmul_rules, quantized_rules, block_rules,
        transformer_rules, attention_rules, cache_rules, function_rules, window_rules,
        reduction_rules, norm_rules, resize_rules, index_rules, recurrent_rules, signal_rules}) {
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
