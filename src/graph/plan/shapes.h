// The first half of binding: every value's shape, and the few elements that shapes depend on.
#pragma once

#include "src/graph/ir/operator.h"

namespace autokernel::graph {

// Where a graph runs, and what its kernels may trade for speed.
struct Target {
  bool on_cpu() const { return context.device().backend == AK_BACKEND_CPU; }
  bool on_cuda() const { return context.device().backend == AK_BACKEND_CUDA; }

  bool has(uint64_t cpu_feature) const {
    return on_cpu() && (ak_cpu_level_features(context.device().cpu_level) & cpu_feature) != 0;
  }
  bool stores(DLDataType half) const { return on_cuda() || (!on_cpu() && same_type(half, AK_F16)); }
  bool multiplies_bf16() const { return options.allow_bf16 != 0 && has(AK_FEATURE_AVX512_BF16); }

  Context context;
  Context host;  // The same on a CPU.
  ak_network_options options;
};

class Shapes {
 public:
  // It refers to both.
  Shapes(const Graph& graph, const Target& target, const std::vector<Term>& terms);

  const Graph& graph() const { return graph_; }
  const Target& target() const { return target_; }

  void admit_new_values() { shapes_.resize(graph_.values.size()); }

  // Starts on other inputs. What is known stays until it is set again.
  void restart() { ++epoch_; }

  Dims& operator[](int value) { return shapes_[value]; }
  const Dims& operator[](int value) const { return shapes_[value]; }

  // Returns whether it has changed.
  bool work_out_term(int term);
  void infer(const Node& node);

  // Null unless it is a constant on the host, follows from extents, or is marked as known.
  const Array* known(int value);
  void set_known(int value, Array elements);
  bool has_new_elements(int value) const { return known_.at(value).changed == epoch_; }
  Array take_known(int value) { return known_.extract(value).mapped().elements.value(); }

  Dims list(int value);

 private:
  void work_out(const Node& node);

  struct Known {
    std::optional<Array> elements;
    uint64_t seen = 0;  // The epochs in which it was last set, and last different.
    uint64_t changed = 0;
  };

  const Graph& graph_;
  const Target& target_;
  const std::vector<Term>& terms_;
  std::vector<Dims> shapes_;
  std::vector<int64_t> numbers_;  // Of the terms.
  std::unordered_map<int, Known> known_;
  uint64_t epoch_ = 1;
};

// A node whose inputs have shapes.
struct Query {
  const Dims& shape(size_t input) const { return shapes[node.inputs[input]]; }
  Dims& result_shape(size_t output = 0) const { return shapes[node.outputs[output]]; }
  DLDataType type(size_t input) const { return shapes.graph().values[node.inputs[input]].type; }
  DLDataType result_type(size_t output = 0) const {
    return shapes.graph().values[node.outputs[output]].type;
  }

  // Empty if it is absent.
  Dims list(size_t input) const {
    return node.has_input(input) ? shapes.list(node.inputs[input]) : Dims();
  }
  const Array* known(size_t input) const {
    return node.has_input(input) ? shapes.known(node.inputs[input]) : nullptr;
  }
  std::optional<float> number(size_t input) const {
    const Array* elements = known(input);
    return elements != nullptr ? number_in(*elements) : std::nullopt;
  }

  Shapes& shapes;
  const Node& node;
};

inline void like_first_input(Query& query) { query.result_shape() = query.shape(0); }
void broadcast_inputs(Query& query);

// By a kernel op's own rule, whose errors name the operand. The node's inputs are the op's.
std::vector<Tensor> outputs_by(const ak_op* op, const Query& query);
inline void infer_like(const ak_op* op, Query& query) {
  query.result_shape() = Dims(outputs_by(op, query)[0]);
}

}  // namespace autokernel::graph
