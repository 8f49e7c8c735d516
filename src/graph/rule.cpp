#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

// A later opset may change what an op means.
constexpr int kNewestVersion = 29;

std::vector<Ref> call_own_op(Site& site) {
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
  return site.build.call_for_all(site.node.own, site.inputs, attributes);
}

void check_values(const Graph& graph, const std::vector<int>& values) {
  for (const int index : values) {
    if (index == kAbsent) continue;
    const Value& value = graph.values[index];
    if (!value.type) decline(value.name, " is not a tensor of a type that we have");
    if (value.rank > AK_MAX_RANK)
      decline(value.name, " has ", value.rank, " axes; the limit is ", AK_MAX_RANK);
  }
}

}  // namespace

void Candidate::require_input(size_t index, std::initializer_list<DLDataType> types) const {
  if (node.has_input(index))
    require_type(input(index).name.c_str(), Tensor(nullptr, *input(index).type, {}), types);
}

void Candidate::require_inputs(std::initializer_list<DLDataType> types) const {
  for (size_t index = 0; index < node.inputs.size(); ++index) require_input(index, types);
}

void takes_any_type(const Candidate& /*candidate*/) {}
void takes_f32(const Candidate& candidate) { candidate.require_inputs({AK_F32}); }
void takes_f32_first(const Candidate& candidate) { candidate.require_input(0, {AK_F32}); }

const Ref& Site::input(size_t index) const {
  if (!node.has_input(index)) reject("input ", index, " is missing");
  return *inputs[index];
}

std::optional<Shape> Site::list(size_t index, const std::string& name) const {
  if (node.has_input(index)) return integers_in(input(index));
  if (node.attributes.count(name) > 0) return node.get(name, Shape{});
  return std::nullopt;
}

int axis_in(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) reject("there is no axis ", axis, " among ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Order axes_in(const Shape& axes, int rank) {
  Order result;
  for (const int64_t axis : axes) {
    if (std::count(result.begin(), result.end(), axis_in(axis, rank)) > 0)
      reject("axes ", shape_text(axes), " has one twice");
    result.push_back(axis_in(axis, rank));
  }
  return result;
}

Ref broadcast(const Ref& value, const Shape& shape) {
  Shape joint;
  if (!broadcast_shapes(shape, shape_of(value), joint) || joint != shape) {
    reject("shape ", shape_text(value), " does not broadcast to ", shape_text(shape));
  }
  dense_bytes(Tensor(nullptr, value.dtype, shape));
  return value.viewed_as(broadcast_to(value, shape));
}

const Rule& rule_for(const Graph& graph, const Node& node) {
  static constexpr Rule kOwn{"", 1, takes_any_type, call_own_op};
  static constexpr Rule kAbsorbed{"", 1, takes_any_type,
                                  [](Site& s) { return std::vector{s.input(0)}; }};
  if (node.own != nullptr) return kOwn;
  if (node.is_absorbed) return kAbsorbed;
  std::optional<Error> refusal;
  for (const auto rules : {elementwise_rules, movement_rules, product_rules, reduction_rules,
                           resize_rules, window_rules, shape_rules}) {
    for (const Rule& rule : rules()) {
      if (node.op != rule.op) continue;
      if (node.version < rule.oldest_version || node.version > kNewestVersion) {
        decline("it is of opset ", node.version, "; expected ", rule.oldest_version, " to ",
                kNewestVersion);
      }
      check_values(graph, node.inputs);
      check_values(graph, node.outputs);
      try {
        rule.check({graph, node});
        return rule;
      } catch (const Error& error) {
        if (!refusal) refusal = error;
      }
    }
  }
  decline(refusal ? refusal->what() : "there is no kernel for " + node.op);
}

}  // namespace autokernel::graph
