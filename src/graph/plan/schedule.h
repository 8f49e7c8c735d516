// A run's kernel calls, and the memory between them.
#pragma once

#include "src/graph/ir/graph.h"

namespace autokernel::graph {

constexpr size_t kAlignment = 256;

inline size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

struct Block {
  // The bases that a run gives addresses to. Its inputs follow, and then its outputs.
  static constexpr int kWorkspace = 0, kTable = 1, kFirstInput = 2;

  size_t bytes = 0;
  int base = kWorkspace;
  size_t offset = 0;
  int last_step = kAbsent;
  bool is_placed = false;
};

struct CachedPlan : Plan {
  bool is_used = false;
};

struct Schedule {
  struct Operand {
    int block;
    ak_address address;  // With a block, it counts from that one's start.
  };

  struct Step {
    CachedPlan* plan;
    int source;
    int first_operand;
    int operand_count;
    int reusable;  // A block that the result may overwrite, if no later step reads it.
    bool is_needless_in_place;
  };

  // Gives each block of the workspace an offset, where no other is while both are in use.
  // The latest `resting_bytes` that were freed are not used again yet.
  void place_blocks(size_t resting_bytes);

  std::vector<Block> blocks;
  std::vector<Step> steps;
  std::vector<Operand> operands;
  size_t workspace_bytes = 0;
};

}  // namespace autokernel::graph
