// How each of ONNX's ops becomes nodes of a graph.
#pragma once

#include <set>

#include "autokernel/graph.hpp"
#include "src/adapters/onnx/model.h"

namespace autokernel::onnx {

// A node that may be claimed. A rule declines it by throwing the reason.
struct Candidate {
  const Value& input(size_t index) const { return model.values[node.inputs.at(index)]; }
  const Value& output(size_t index) const { return model.values[node.outputs.at(index)]; }

  // f16 and bf16 pass for f32, in which the graph computes them.
  void require_input(size_t index, std::initializer_list<DLDataType> types) const;
  void require_inputs(std::initializer_list<DLDataType> types) const;

  // ONNX Runtime's own ops gain inputs, outputs and attributes, and keep their version.
  void require_only(std::initializer_list<size_t> inputs, std::initializer_list<size_t> outputs,
                    std::initializer_list<const char*> attributes) const;
  void require_unset(std::initializer_list<const char*> flags) const;
  // It passes an input that is absent.
  void require_rank(size_t index, int least, int most) const;

  const Model& model;
  const Node& node;
};

template <class... Parts>
[[noreturn]] void decline(const Parts&... parts) {
  fail(AK_UNSUPPORTED, parts...);
}

using Attributes = std::vector<ak_attribute>;

// A claimed node, while it is added to a graph.
struct Site : Candidate {
  // Names. That of an absent one is empty.
  std::string in(size_t index) const { return node.has_input(index) ? input(index).name : ""; }
  std::string out(size_t index) const { return node.has_output(index) ? output(index).name : ""; }
  Graph::Names inputs() const;
  Graph::Names outputs() const;

  // A list that is input number `index`, or in older opsets the attribute `name`.
  std::string list(size_t index, const char* name);

  // A constant with an attribute's value.
  std::string number(const char* name, float otherwise) {
    return graph.number(node.get(name, otherwise));
  }

  // These add a node: one that gives a new value, and one that gives an output of ONNX's node.
  std::string step(const char* op, Graph::Names sources, Attributes attributes = {});
  void give(const char* op, Graph::Names sources, Attributes attributes = {}, size_t index = 0);
  // The same for a node whose result has `type`, which may need a cast.
  void give_as_declared(const char* op, Graph::Names sources, Attributes attributes,
                        DLDataType type);
  void add(Graph::Node added);

  // More steps. An extent is a list of one.
  std::string extent(const std::string& value, int64_t axis);
  std::string shaped(const std::string& value, const Shape& shape);  // 0 keeps an extent.
  std::string part(const std::string& value, int64_t axis, const std::string& start,
                   const std::string& end);
  Graph::Names split(const std::string& value, int64_t axis, size_t count, const Shape& sizes = {});
  std::string as_i32(const std::string& value);
  std::string count_to(const std::string& end);                    // 0, 1 and so on.
  std::string plus_input(const std::string& value, size_t index);  // If the node has it.

  Graph& graph;
  size_t nodes_added = 0;
  std::set<std::string> texts{};  // What attributes point to.
};

struct Rule {
  const char* op;
  int oldest_version;
  void (*check)(const Candidate&);
  std::function<void(Site&)> translate;
  uint32_t known_inputs = 0;  // Bit i: input i's elements must be known before the kernels run.
};

using Rules = std::vector<Rule>;

const Rules& attention_rules();
const Rules& block_rules();
const Rules& cache_rules();
const Rules& elementwise_rules();
const Rules& function_rules();
const Rules& index_rules();
const Rules& matmul_rules();
const Rules& movement_rules();
const Rules& norm_rules();
const Rules& quantized_rules();
const Rules& recurrent_rules();
const Rules& reduction_rules();
const Rules& resize_rules();
const Rules& signal_rules();
const Rules& transformer_rules();
const Rules& window_rules();

// QAttention's packed queries, keys and values. The check declines what they cannot be made from.
void check_quantized_projection(const Candidate& candidate);
std::string quantized_projection(Site& site);

// (batch, token, head and feature) as (batch, head, token, feature), and back.
std::string heads_first(Site& site, const std::string& tokens, int64_t heads);
void give_heads_joined(Site& site, const std::string& heads);

// The attribute of a graph's rotary.
ak_attribute pairing_of(const Node& node, const char* flag);

// The attributes of a graph's conv and pool. They decline a window that is not 2-D.
Attributes window_of(const Node& node);
Attributes filter_window_of(const Node& node);
Attributes pooling_of(const Node& node);

// Throws why there is none.
const Rule& rule_for(const Model& model, const Node& node);

// For a node that differs from one of the graph's only in its op's name.
std::function<void(Site&)> as(const char* op);

inline bool is_integer(DLDataType type) { return type.code == kDLInt || type.code == kDLUInt; }

// Whether a CPU can pool or resize the node's bytes as they are.
bool picks_bytes(const Candidate& candidate);

// Whether the node reads only its input's shape.
inline bool reads_only_shape(const Node& node) { return node.op == "Shape" || node.op == "Size"; }

void takes_any_type(const Candidate& candidate);
void takes_f32(const Candidate& candidate);      // In every input.
void takes_numbers(const Candidate& candidate);  // The same, with any integers too.
void takes_integers(const Candidate& candidate);
void takes_f32_first(const Candidate& candidate);  // The other inputs are lists.

}  // namespace autokernel::onnx
