// A model as nodes and values. Ops have the names and meanings that ONNX gives them.
#pragma once

#include <map>
#include <variant>

#include "autokernel/autokernel.hpp"

namespace autokernel::onnx {

// An attribute's tensor of one element.
struct Element {
  DLDataType type;
  uint64_t bits;
};

using Attribute = std::variant<int64_t, float, std::string, Shape, Element, std::vector<float>,
                               std::vector<std::string>>;

constexpr int kAbsent = -1;

struct Value {
  std::string name;
  std::optional<DLDataType> type{};  // Null unless it is a tensor of whole bytes.
  int rank = -1;                     // If it is known.
  bool is_constant = false;
  Shape shape{};          // As declared, if its rank is known. An extent that is not is negative.
  int64_t elements = -1;  // If their number is known.
  bool holds_nibbles = false;  // A constant of 4-bit integers, which a graph is given as bytes.
  bool is_computed = false;    // It is no input or constant, nor a cast of one.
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
};

// Which input holds the weights of a matmul or a convolution of ours; 0 for other nodes.
inline size_t weights_input(const Node& node) {
  for (const char* op :
       {"Conv", "Gemm", "MatMul", "ConvInteger", "MatMulInteger", "com.microsoft::MatMulNBits",
        "com.microsoft::DynamicQuantizeMatMul", "com.microsoft::MatMulIntegerToFloat",
        "ConvTranspose", "LSTM", "GRU", "RNN", "com.microsoft::FusedMatMul",
        "com.microsoft::Attention", "com.microsoft::QAttention"}) {
    if (node.op == op) return 1;
  }
  return node.op == "QLinearConv" || node.op == "QLinearMatMul" || node.op == "com.microsoft::QGemm"
             ? 3
             : 0;
}

inline bool has_weights(const Node& node) { return weights_input(node) > 0; }

struct Model {
  std::vector<Value> values;
  std::vector<Node> nodes;  // Each comes after those that it reads.
  std::vector<int> inputs;
  std::vector<int> outputs;
  bool is_for_gpu = false;
};

}  // namespace autokernel::onnx
