// Winograd's convolution on a CPU.
#pragma once

#include "schedules/ops/conv.h"

namespace autokernel::schedules {

using contract::kBlockFilters;

inline Expr transformed_weight(const Halide::ImageParam& blocks, const Expr& filter,
                               const Expr& channel, const Expr& a, const Expr& b) {
  return blocks(filter % kPanelWidth, channel, filter / kPanelWidth % (kBlockFilters / kPanelWidth),
                a, b, within(filter / kBlockFilters, blocks.dim(5).extent()));
}

// Each is over (channel or filter, a, b, tile), where a runs across a tile and b down it.
struct WinogradStages {
  Halide::Func columns{"columns"};  // The input, transformed down each tile,
  Halide::Func patches{"patches"};  // and across it.
  Halide::Func sums{"sums"};
  Halide::Func rows{"rows"};        // The sums, transformed back down each tile,
  Halide::Func tiles{"tiles"};      // and across it.
  Halide::Func sizes{"sizes"};      // (measure, tile), summed over the channels.
  Halide::Func is_even{"is_even"};  // (tile). Where it is 0, the next three stand in for `tiles`.
  Halide::Func window{"window"};
  Halide::Func taps{"taps"};  // (filter, a, b, channel)
  Halide::Func direct{"direct"};
  Halide::RDom pixel;  // (a, b, tile), over which the output is written.
};

struct WinogradCut {
  int side;
  Expr round_tiles;  // How many tiles' patches are held at a time.
  Expr task_tiles;
  int tile_columns = 0;  // Of the sums in registers and of a task, if not the usual.
};

void schedule_winograd(const Halide::Pipeline& pipeline, WinogradStages stages, Halide::Func output,
                       const Halide::ImageParam& blocks, const WinogradCut& cut,
                       const Halide::Target& target);

void schedule_winograd_packing(const Halide::Pipeline& pipeline, Halide::Func taps,
                               Halide::Func columns, Halide::Func blocks, const Halide::Func& gains,
                               int side);

}  // namespace autokernel::schedules
