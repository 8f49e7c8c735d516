// Nodes whose weights are bytes or blocks. Their inputs are in their kernel op's order.
#pragma once

#include "src/graph/plan/ops/epilogue.h"

namespace autokernel::graph {

enum QuantizedInput : uint8_t {
  kInputScale = 2,
  kInputZero,
  kWeightScales,
  kWeightZeros,
  kQuantizedBias,
  kQuantizedResidual
};
enum BlockInput : uint8_t { kBlockScales = 2, kBlockZeros, kBlockBias, kBlockResidual };

inline bool is_block_matmul(const Node& node) { return node.op->is("block_matmul"); }

inline bool has_quantized_weights(const Node& node) {
  return node.op != nullptr && (node.op->is("quantized matmul") || node.op->is("quantized conv") ||
                                is_block_matmul(node));
}

inline const ak_op* kernel_op_of(const Node& node) {
  return is_block_matmul(node)           ? ak_block_matmul_op()
         : node.op->is("quantized conv") ? ak_quantized_conv_op()
                                         : ak_quantized_matmul_op();
}

inline int residual_of(const Node& node) {
  return is_block_matmul(node) ? int{kBlockResidual} : kQuantizedResidual;
}

// For these nodes, and for matmul and conv.
inline bool is_packable(const Node& node, size_t input) {
  return input == kWeights ||
         (is_block_matmul(node) && (input == kBlockScales || input == kBlockZeros));
}

// Whether a fused residual leaves the sums' shape as it is, and has an element for each channel.
bool residual_suits(const Query& query);

}  // namespace autokernel::graph
