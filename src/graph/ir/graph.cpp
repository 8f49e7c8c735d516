#include "src/graph/ir/graph.h"

namespace autokernel::graph {

int Graph::value_named(const std::string& name) {
  const auto [entry, is_new] = names.emplace(name, static_cast<int>(values.size()));
  if (is_new) values.emplace_back().name = name;
  return entry->second;
}

int Graph::define(const std::string& name, Value::Role role) {
  const int index = value_named(name);
  if (values[index].role != Value::kMissing) reject("there is a value \"", name, "\" already");
  values[index].role = role;
  return index;
}

int Graph::add_constant(Array data) {
  make_constant(values.emplace_back(), std::move(data));
  return static_cast<int>(values.size()) - 1;
}

void Graph::blame(int source, const Error& error) const {
  if (source == kAbsent) throw error;
  fail(error.status(), labels[source].op, " node \"", labels[source].name, "\": ", error.what());
}

void make_constant(Value& value, Array data) {
  value.role = Value::kConstant;
  value.type = data.dtype;
  value.rank = data.rank;
  value.shape = Dims(data);
  value.terms.clear();
  value.list.reset();
  if (on_host(data) && data.dtype.code == kDLInt && element_count(data) <= AK_MAX_RANK) {
    const Shape elements = integers_in(data);
    value.list.emplace(elements.data(), elements.data() + elements.size());
  }
  value.data = std::make_shared<const Array>(std::move(data));
}

std::optional<float> number_in(const Graph& graph, int value) {
  const Array* data = value != kAbsent ? graph.values[value].host_data() : nullptr;
  return data != nullptr && same_type(data->dtype, AK_F32) ? number_in(*data) : std::nullopt;
}

}  // namespace autokernel::graph
