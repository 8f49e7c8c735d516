// What block_matmul's CPU kernels share.
#pragma once

#include "generators/epilogue.h"
#include "generators/rounding.h"
#include "schedules/ops/blocks.h"

namespace autokernel::generators {

// Weights as block_pack.cpp leaves them. These are some of its generator's inputs. A block has
// parts of 16 weights.
struct BlockPanels {
  Expr blocks() const { return words.dim(2).extent(); }
  Expr parts() const { return max(block_parts, 1); }

  // Of a part that is counted through all blocks.
  Expr block_of(const Expr& part) const {
    return within(part >> count_trailing_zeros(Halide::cast<uint32_t>(parts())), blocks());
  }

  // The one that holds weight `k` of a block's part.
  Expr word(int bits, const Expr& k, const Expr& part, const Expr& block) const {
    const int weights = 32 / bits;
    const Expr place = part * (contract::kSmallestBlock / weights) + k / weights;
    return of_column(words, {within(place, words.dim(1).extent()), block});
  }

  Expr step(const Expr& block) const { return of_column(steps, {block}); }
  Expr zero_point(const Expr& block) const { return of_column(zeros, {block}); }

  const Halide::Var column{"column"};

  Halide::GeneratorInput<Halide::Buffer<uint32_t, 4>> words{"words"};
  Halide::GeneratorInput<Halide::Buffer<float, 3>> steps{"steps"};
  Halide::GeneratorInput<Halide::Buffer<uint8_t, 3>> zeros{"zeros"};
  Halide::GeneratorInput<int> block_parts{"block_parts"}, has_zero_points{"has_zero_points"};

 private:
  Expr of_column(const Halide::ImageParam& packed, std::vector<Expr> at) const {
    at.insert(at.begin(), column % contract::kPanelWidth);
    at.push_back(
        min(column / contract::kPanelWidth, packed.dim(packed.dimensions() - 1).extent() - 1));
    return packed(at);
  }
};

// output = activation(sums + bias + residual), in tasks.
struct BlockResult {
  Expr define(const BlockStages& stages, const BlockPanels& panels,
              const Halide::Target& target) const {
    const Halide::Var& column = panels.column;
    // Added apart, so that no version of the epilogue adds its terms in another order.
    const Expr added = branch(epilogue.has_residual != 0, residual(column, row), 0.0F);
    return epilogue(ieee::add(stages.sums(column, row), added), {column}, 0.0F, target);
  }

  void describe(BlockStages& stages, const BlockPanels& panels, const Halide::Func& output,
                const Halide::Target& target) const {
    const Halide::ImageParam summed = residual;
    any_strides(epilogue.vectors());
    any_strides({residual, output.output_buffer()});
    stages.output = output, stages.packed = {panels.words, panels.steps, panels.zeros};
    stages.task_rows = task_rows, stages.task_columns = task_columns, stages.parts = panels.parts();
    stages.residual = residual, stages.has_residual = epilogue.has_residual != 0;
    stages.usual = epilogue.usual(target, output.output_buffer(), &summed);
    // Decoders add a residual, and have no bias.
    stages.usual.push_back({{epilogue.activation, contract::kClamp},
                            {epilogue.has_scales, 0},
                            {epilogue.has_bias, 0},
                            {epilogue.has_residual, 1},
                            {output.output_buffer().dim(0).stride(), 1},
                            {summed.dim(0).stride(), 1}});
  }

  const Halide::Var row{"row"};

  Halide::GeneratorInput<Halide::Buffer<float, 2>> residual{"residual"};
  Epilogue epilogue;
  Halide::GeneratorInput<int> task_rows{"task_rows"}, task_columns{"task_columns"};
};

}  // namespace autokernel::generators
