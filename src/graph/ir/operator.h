// What the graph knows of each of its ops. src/graph/plan/ops defines them.
#pragma once

#include "src/graph/ir/graph.h"

namespace autokernel::graph {

struct Query;
struct Ref;
struct Site;

// A node before any extent is known.
struct Outline {
  const Value& input(size_t index) const { return graph.values[node.inputs[index]]; }

  // These pass an input that is absent, and a rank that is open.
  void require_type(size_t index, std::initializer_list<DLDataType> types) const;
  void require_rank(size_t index, int least, int most = AK_MAX_RANK) const;
  void require_f32() const;  // In every input.
  void require_axis(const char* attribute = "axis") const;

  // The elements of a list, if their number is known; otherwise AK_OPEN. An absent one has none.
  int length_of(size_t index) const;

  // For every output.
  void give(DLDataType type, int rank) const;

  Graph& graph;
  Node& node;
};

struct Operator {
  enum Trait : uint8_t {
    kMayAlias = 1,       // A result may be a view of input 0.
    kMovesElements = 2,  // Each element of a result is one of an input's that is no list.
    kReadsOnlyShape = 4,
    kInfersElements = 8,  // `infer` works the results out, and there is nothing to emit.
    kElementwise = 16,
    kManyOutputs = 32
  };
  static constexpr int kAny = INT32_MAX;

  bool has(Trait trait) const { return (traits & trait) != 0; }
  bool is(std::string_view other) const { return name == other; }
  bool takes_list(size_t input) const { return input < 32 && ((lists >> input) & 1) != 0; }

  const char* name;
  int least_inputs;
  int most_inputs;
  void (*check)(Outline&);  // Refuses wrong types and ranks, and gives the results'.
  void (*infer)(Query&);    // Gives the results' shapes.
  void (*emit)(Site&);      // Gives them memory, and records the calls that fill it.
  uint32_t traits = 0;
  uint32_t lists = 0;  // Bit i: input i's elements decide a shape.
  std::vector<ak_attribute> attributes{};

  // Whether a fused node can run as one. Null if it always can.
  bool (*suits)(const Query&) = nullptr;
  // Where input `value` lies in the result. Null if an input cannot be written there.
  std::optional<Ref> (*home)(Site&, int value, const Order&) = nullptr;
};

using Operators = std::vector<Operator>;

const Operators& attention_operators();
const Operators& band_operators();
const Operators& block_operators();
const Operators& byte_operators();
const Operators& cast_operators();
const Operators& decoder_operators();
const Operators& elementwise_operators();
const Operators& excitation_operators();
const Operators& fourier_operators();
const Operators& index_operators();
const Operators& integer_operators();
const Operators& kernel_operators();
const Operators& matmul_operators();
const Operators& movement_operators();
const Operators& norm_operators();
const Operators& pad_operators();
const Operators& quantized_operators();
const Operators& recurrent_operators();
const Operators& reduction_operators();
const Operators& resize_operators();
const Operators& selection_operators();
const Operators& view_operators();
const Operators& window_operators();

// Those whose names have a space are made only by passes.
const Operator& operator_named(std::string_view name);

// With the op's default attributes.
Node node_of(std::string_view op, std::vector<int> inputs, std::vector<int> outputs, int source);

// It must be one of the op's.
void set_attribute(Node& node, const ak_attribute& given);

// A kernel op's attributes, with their defaults.
std::vector<ak_attribute> attributes_of(const ak_op* op);

inline bool is_write(const Node& node) { return node.op->is("write"); }

// The inputs of matmul and conv. Passes add those from the scales on.
enum MatmulInput : uint8_t { kData, kWeights, kBias, kScales, kSlopes, kFirstAddend };

}  // namespace autokernel::graph
