// How each op of a graph becomes calls of ours.
#pragma once

#include "src/graph/builder.h"

namespace autokernel::graph {

// A node before any shape is known. A rule declines it by throwing the reason.
struct Candidate {
  const Value& input(size_t index) const { return graph.values[node.inputs.at(index)]; }
  const Value& output(size_t index) const { return graph.values[node.outputs.at(index)]; }

  void require_input(size_t index, std::initializer_list<DLDataType> types) const;
  void require_inputs(std::initializer_list<DLDataType> types) const;

  const Graph& graph;
  const Node& node;
};

template <class... Parts>
[[noreturn]] void decline(const Parts&... parts) {
  fail(AK_UNSUPPORTED, parts...);
}

// A node whose inputs have shapes.
struct Site {
  const Ref& input(size_t index) const;

  // A list that is input number `index`, or in older opsets the attribute `name`.
  std::optional<Shape> list(size_t index, const std::string& name = "") const;

  Builder& build;
  const Node& node;
  Inputs inputs;
  DLDataType result_type;  // Of the first output.
};

// Counted from the front.
int axis_in(int64_t axis, int rank);

// The same for several, which must differ.
Order axes_in(const Shape& axes, int rank);

using Lowering = std::vector<Ref> (*)(Site&);

struct Rule {
  static constexpr uint32_t kAll = ~0U;

  const char* op;
  int oldest_version;
  void (*check)(const Candidate&);
  Lowering lower;
  uint32_t known_inputs = 0;  // Bit i: input i's elements must be known when the plan is made.
};

using Rules = std::vector<Rule>;

const Rules& elementwise_rules();
const Rules& movement_rules();
const Rules& product_rules();
const Rules& reduction_rules();
const Rules& resize_rules();
const Rules& window_rules();

// Arithmetic that no kernel does. It takes only what shapes and constants decide.
const Rules& shape_rules();

// Throws why there is none.
const Rule& rule_for(const Graph& graph, const Node& node);

// Whether the node reads only its input's shape.
inline bool reads_only_shape(const Node& node) { return node.op == "Shape" || node.op == "Size"; }

void takes_any_type(const Candidate& candidate);
void takes_f32(const Candidate& candidate);        // In every input.
void takes_f32_first(const Candidate& candidate);  // The other inputs are lists.

inline ak_attribute function(const char* name) { return string_attribute("function", name); }

// Rejects a value that does not broadcast to `shape`.
Ref broadcast(const Ref& value, const Shape& shape);

// ---- What fusion adds to a node ----

// A product's inputs from here on are added to its result. It may also have gemm's attributes for
// an activation.
constexpr size_t kFirstAddend = 3;

// What gemm and conv do to their sums.
struct Ending {
  // `own` is what the product adds by itself. The result has `shape`, and a bias runs along its
  // `axis`.
  Ending(const Site& site, std::optional<Ref> own, const Shape& shape, int axis);

  std::optional<Ref> bias;
  std::optional<Ref> residual;  // Broadcast.
  Attributes attributes;
};

// Its inputs are the query, the transposed key, the value, a mask, a divisor and any factors.
std::vector<Ref> lower_attention(Site& site);

inline Ref binary(Site& site, const char* name, const Ref& x, const Ref& y) {
  return site.build.call(ak_binary_op(), {x, y}, {function(name)});
}

}  // namespace autokernel::graph
