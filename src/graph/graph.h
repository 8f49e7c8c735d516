// A model as nodes and values. Ops have the names and meanings that ONNX gives them.
#pragma once

#include <map>
#include <variant>

#include "autokernel/layers.hpp"

namespace autokernel::graph {

// A dense host tensor that shares its memory with its copies.
struct Array : Tensor {
  Array(DLDataType type, const Shape& extents);
  static Array copy_of(const Tensor& dense);
  // For memory that outlasts it.
  static Array borrowing(const Tensor& dense);

  std::shared_ptr<char> memory;
};

using Attribute = std::variant<int64_t, float, std::string, Shape, Array>;

constexpr int kAbsent = -1;

struct Value {
  std::string name;
  std::optional<DLDataType> type{};  // Null unless it is a tensor of whole bytes.
  int rank = -1;                     // If it is known.
  bool is_constant = false;
  std::optional<Array> data{};  // A constant's. Claiming nodes needs none.
  int64_t elements = -1;        // If their number is known.
};

struct Node {
  // An attribute, or `otherwise` if the node has none of that name.
  template <class T>
  T get(const std::string& key, T otherwise) const {
    const auto found = attributes.find(key);
    if (found == attributes.end()) return otherwise;
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    reject("attribute ", key, " has the wrong type");
  }
  int64_t integer(const std::string& key, int64_t otherwise) const { return get(key, otherwise); }
  std::string text(const std::string& key, std::string otherwise) const {
    return get(key, std::move(otherwise));
  }

  bool has_input(size_t index) const { return index < inputs.size() && inputs[index] != kAbsent; }
  bool has_output(size_t index) const {
    return index < outputs.size() && outputs[index] != kAbsent;
  }

  std::string name;
  std::string op;              // Outside ONNX's own domain, "<domain>::<op>".
  int version = 0;             // Of the opset that last changed the op.
  const ak_op* own = nullptr;  // If the op is one of ours, called as it is.
  std::vector<int> inputs{};
  std::vector<int> outputs{};
  std::vector<int> captured{};  // What its subgraphs read from outside.
  std::map<std::string, Attribute> attributes{};
  bool is_absorbed = false;  // Its work has gone into the weights of the node that it reads.
};

// Input 1 of these is their weights, and input 2 an addend.
inline bool is_product(const Node& node) {
  return node.op == "Conv" || node.op == "Gemm" || node.op == "MatMul";
}

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;  // Each comes after those that it reads.
  std::vector<int> inputs;
  std::vector<int> outputs;
};

}  // namespace autokernel::graph
