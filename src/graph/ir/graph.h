// Nodes and values.
#pragma once

#include <set>
#include <unordered_map>

#include "autokernel/autokernel.hpp"
#include "src/graph/ir/array.h"
#include "src/graph/ir/terms.h"

namespace autokernel::graph {

struct Node;
struct Operator;

constexpr int kAbsent = -1;

struct Value {
  enum Role : uint8_t { kMissing, kResult, kInput, kState, kConstant };

  bool is_fed() const { return role == kInput || role == kState; }
  DLDataType stored_type() const { return stored.value_or(type); }
  const Array* host_data() const { return data && on_host(*data) ? data.get() : nullptr; }

  DLDataType type{};
  int rank = AK_OPEN;
  Role role = kMissing;
  bool is_output = false;
  bool is_known = false;        // Binding works its elements out, or reads them.
  bool is_overwritten = false;  // It is, or may be a view of, state that a later node writes.
  float rounding = 0;           // A constant's relative error, if it was stored as f16 or bf16.
  std::optional<DLDataType> narrow{};   // An f32 result's type in the model, if that has 16 bits.
  std::optional<DLDataType> stored{};   // The same, if its memory has that type too.
  const Node* home = nullptr;           // The reader whose result it can be written straight into.
  std::shared_ptr<const Array> data{};  // A constant's, as long as the host needs it.
  std::shared_ptr<const Tensor> placed{};  // A constant, where kernels read it.
  std::vector<int> terms{};                // Its elements, if they follow from extents.
  std::optional<Dims> list{};              // The same, if it is a short constant of integers.
  Dims shape{};  // An input's as declared, or that of a constant or of terms.
  std::string name{};
};

// What a matmul's or a convolution's own kernel applies last.
struct Activation {
  const char* name = "none";
  float low = 0, high = 0, slope = 0;
};

struct Node {
  bool has_input(size_t index) const { return index < inputs.size() && inputs[index] != kAbsent; }

  const ak_attribute& attribute(const char* key) const {
    return *std::find_if(attributes.begin(), attributes.end(), [key](const ak_attribute& each) {
      return std::strcmp(each.name, key) == 0;
    });
  }
  int64_t integer(const char* key) const { return attribute(key).integer; }
  float real(const char* key) const { return static_cast<float>(attribute(key).real); }
  std::string_view text(const char* key) const { return attribute(key).string; }

  const Operator* op = nullptr;
  std::vector<int> inputs{};
  std::vector<int> outputs{};
  std::vector<ak_attribute> attributes{};  // All of its op's. The graph holds their strings.
  const ak_op* definition = nullptr;
  int source = 0;  // The caller's node that it is reported as.

  // The rest is added by passes.
  bool is_known = false;
  int earlier_terms = 0;
  std::vector<Node> parts{};  // What was fused. They run one by one if the shapes do not suit it.
  Activation activation{};
  std::shared_ptr<const PackedWeights> packed{};
};

struct Graph {
  // The value of that name, which is missing until something defines it.
  int value_named(const std::string& name);
  int define(const std::string& name, Value::Role role);
  int add_constant(Array data);
  const char* kept(const std::string& text) const { return strings->insert(text).first->c_str(); }

  // Puts the node's op and name before the message of an error.
  [[noreturn]] void blame(int source, const Error& error) const;

  template <class Work>
  void naming(int source, Work&& work) const {
    try {
      work();
    } catch (const Error& error) {
      blame(source, error);
    }
  }

  struct Label {
    std::string op, name;
  };

  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<int> inputs;  // With the states.
  std::vector<int> outputs;
  std::vector<Label> labels;  // Of the caller's nodes.
  std::unordered_map<std::string, int> names;
  std::shared_ptr<std::set<std::string>> strings = std::make_shared<std::set<std::string>>();
};

void make_constant(Value& value, Array data);

// A constant of one f32.
std::optional<float> number_in(const Graph& graph, int value);

}  // namespace autokernel::graph
