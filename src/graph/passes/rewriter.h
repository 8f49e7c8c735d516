// For a pass that goes through the nodes in order, and puts better ones in the place of some. Those
// that nothing reads any more stay for their shapes, until divide_work() drops them.
#pragma once

#include <deque>
#include <functional>

#include "src/graph/plan/program.h"

namespace autokernel::graph {

// A constant scale and zero point for a whole tensor.
struct Steps {
  // Sets the attributes `name`_scale and `name`_zero_point.
  void give_to(Node& node, const std::string& name) const;

  bool operator==(const Steps& other) const {
    return scale == other.scale && zero_point == other.zero_point;
  }

  float scale;
  int64_t zero_point;
};

class Rewriter {
 public:
  explicit Rewriter(Program& target);

  // Gives `rewrite` each node. It adds others and returns true, or leaves the node to be kept.
  void run(const std::function<bool(const Node&)>& rewrite);

  const Value& operator[](int value) const { return graph.values[value]; }
  const Array* constant(int value) const {
    return value != kAbsent ? graph.values[value].host_data() : nullptr;
  }

  // The node that gives `value`, if it is an `op` whose inputs are still there. Null `op` is any.
  const Node* writer(int value, const char* op = nullptr) const;
  const Node* writer_for_one(int value, const char* op = nullptr) const {
    return reads_[value] == 1 ? writer(value, op) : nullptr;
  }

  // Of a quantize or a dequantize of bytes. Null unless the scale is positive.
  std::optional<Steps> steps_of(const Node& node) const;

  bool has_one_element(int value) const;

  int add_constant(Array data);
  int add_value(DLDataType type, int rank);
  void add(Node node);

  // Adds `whole` to give what the present node did, and reports that as fused into it.
  bool replace_with(Node whole);

  // Reports `part` as fused into `lead`.
  void note_fused(const Node& part, const Node& lead) const;

  // The node's result, for these inputs.
  Array evaluate(Node node, const std::vector<std::optional<Array>>& inputs) const;

  Program& program;
  Graph& graph;

 private:
  std::deque<Node> nodes_;
  std::vector<const Node*> writers_;
  std::vector<int> reads_;
  const Node* present_ = nullptr;
};

// The rules of lower_quantized(). Each returns whether it has replaced the node.
bool transpose_quantized_constant(Rewriter& rewriter, const Node& node);
bool read_blocks(Rewriter& rewriter, const Node& node);
bool multiply_bytes(Rewriter& rewriter, const Node& node);
bool absorb_into_quantized(Rewriter& rewriter, const Node& node);

// What follows a dequantize, as far as it can be done on the bytes.
class ByteRules {
 public:
  explicit ByteRules(Rewriter& rewriter) : rewriter_(rewriter) {}

  bool rewrite(const Node& node);

 private:
  // A value that follows from one tensor of bytes: its element for each of them, by their bits.
  struct Table {
    int source;
    Array elements;
  };

  void tabulate(const Node& node);
  bool dequantize_later(const Node& node);
  bool quantize_earlier(const Node& node);
  Node looked_up(const Table& table, int source);
  const Node* dequantized(int value) const;
  bool combine(const Node& quantize, const Steps& steps);
  bool pool(const Node& quantize, const Node& inner, const Steps& steps);
  void add_requantized(const Node& quantize, int value, int result);

  Rewriter& rewriter_;
  std::unordered_map<int, Table> tables_;
};

// The bounds of a clamp node, if they are numbers in order.
std::optional<Activation> clamp_of(const Graph& graph, const Node* node);

}  // namespace autokernel::graph
