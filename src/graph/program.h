// A graph's kernel calls for one set of input shapes, and the memory between them.
#pragma once

#include "src/graph/graph.h"

namespace autokernel::graph {

// Memory that values are views of.
struct Block {
  size_t bytes = 0;

  // Elements that are known when the plan is made, and the forms that calls have needed them in.
  std::shared_ptr<char> known;
  std::optional<DeviceTensor> uploaded;
  std::map<std::string, PackedWeights> packed;
  bool is_only_packed = false;  // One node reads it, as weights, so packing frees the elements.
  bool is_constant = false;     // It is one of the graph's constants,
  bool follows_from_constants = false;  // or it is, or was computed from those alone.

  // Any other is part of a run's workspace, unless on the CPU it is an input or an output.
  int input = kAbsent;
  int output = kAbsent;
  size_t offset = 0;
};

// A value. Its data pointer is null unless it is known.
struct Ref : Tensor {
  Ref(const Tensor& view, std::shared_ptr<Block> memory) : Tensor(view), block(std::move(memory)) {}
  explicit Ref(const Array& array);

  Ref viewed_as(const Tensor& view) const { return {view, block}; }
  bool is_known() const { return block->known != nullptr; }

  std::shared_ptr<Block> block;
};

struct Step {
  struct Operand {
    std::shared_ptr<Block> block;
    ak_address address;  // With null data, it counts from the block's start.
  };

  int node;
  Plan plan;
  std::vector<Operand> operands;

  // An input that the result may overwrite, if no later step reads it.
  Block* reusable = nullptr;
};

struct Fate {
  bool is_folded;  // The node's results were worked out with the plan.
  int lead;        // The node whose steps do its work: itself, unless it is fused.
};

// The steps as one launch, on one workspace.
struct Replay {
  void* workspace = nullptr;
  std::optional<Sequence> sequence;
};

struct Program {
  // Gives each block an offset, where no other is while both are in use.
  void plan_memory(bool on_cpu);

  // About how much memory it holds that other programs do not share.
  size_t own_bytes() const;

  std::vector<Ref> inputs;
  std::vector<Ref> outputs;  // Dense, unless known.
  std::vector<Step> steps;
  std::vector<Fate> fates;  // For each node.
  size_t workspace_bytes = 0;
  mutable Replay replay;  // Whoever has the engine's turn may use it.
};

}  // namespace autokernel::graph
