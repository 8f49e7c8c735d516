// The steps of compiling, in their order. Each takes time in proportion to the graph.
#pragma once

#include "src/graph/plan/program.h"

namespace autokernel::graph {

std::unique_ptr<Program> compile(Graph graph, Target target);

// Puts each node after those that it reads, and each write to a state after that state's readers.
void sort_nodes(Graph& graph);

// Checks each node, and has those on f16 or bf16 compute in f32. Those that follow from constants
// and extents become constants and terms.
void simplify(Program& program);

// Where a bias and a mask are added to attention's scores in turn, adds them to each other first.
void join_masks(Program& program);

// Keeps the first of the nodes that do the same, as each layer may to one mask. Drops identities.
void merge_repeats(Program& program);

// Has matmuls and gathers read block-quantised constants as they are. On a CPU, keeps what lies
// between a dequantize and a quantize in bytes.
void lower_quantized(Program& program);

// Moves the reshape after a linear layer to before it. Optimisers flatten such a layer's rows,
// which parts it from its activation and its residual.
void unflatten_matmuls(Program& program);

// Has a convolution add the zeros that a pad before it would.
void fold_padding(Program& program);

// Drops the nodes that nothing needs, and gives binding those that decide shapes.
void divide_work(Program& program);

// Dequantises the constants that are still wanted in f32, and folds what follows from them.
void fold_dequantized(Program& program);

// Activations, norms and attention, as exporters leave them.
void recognise_pieces(Program& program);

// Drops attention's constant mask if it is 0 throughout, or if a causal flag and a window can
// stand for it.
void understand_masks(Program& program);

// Moves constant scales, biases and batch norms into the matmul or convolution before them.
void absorb_constants(Program& program);

// The same for other addends, and an activation.
void fuse_epilogues(Program& program);

// The same for matmuls and convolutions of bytes or of blocks.
void fuse_quantized_epilogues(Program& program);

// On a CPU, joins squeeze-and-excite's multiplication with the pointwise convolution after it.
void fuse_excitations(Program& program);

// On CUDA, makes a narrow model's other batch norms a multiplication and a sum, for its chains.
void spell_out_batch_norms(Program& program);

void fuse_chains(Program& program);

// Lets values be written straight into the concatenations that read them.
void find_homes(Graph& graph);

// Where the device has kernels for f16 and bf16, keeps such a model's values in its type.
void store_halves(Program& program);

void pack_weights(Program& program);

// On a CPU, joins each depthwise convolution with the pointwise ones around it.
void fuse_separable_blocks(Program& program);

// Puts constants where kernels read them, and drops the rest.
void place_constants(Program& program);

}  // namespace autokernel::graph
