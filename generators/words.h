// Weights in panels of words, as schedules/ops/dots.h takes them.
#pragma once

#include "schedules/ops/dots.h"

namespace autokernel::generators {

using namespace schedules;

// Defines `panels`, (term, column in its panel, word, panel, group), from `weights`, (channel, x,
// y, column, group). Each run of a patch is filled up with zeros, and the last panel repeats the
// last column. Returns where each term of a patch comes from.
inline Halide::Func define_word_panels(const Halide::Func& panels,
                                       const Halide::ImageParam& weights, const Expr& run,
                                       const Expr& depth, int terms,
                                       const DotSchedule::Conversion& packed) {
  const Halide::Var term("term"), lane("lane"), word("word"), panel("panel"), group("group"),
      k("k");
  const auto extent = [&](int axis) { return weights.dim(axis).extent(); };
  const Expr filled = (run + terms - 1) / terms * terms, runs_before = quotient(k, filled);
  const Expr in_run = k - runs_before * filled, flat = runs_before * run + in_run;
  const Expr tap = quotient(flat, extent(0)), line = quotient(tap, extent(1));
  Halide::Func places("places");
  places(k) = {flat - tap * extent(0), tap - line * extent(1), line, in_run < run && flat < depth};
  const Halide::Tuple place = places(terms * word + term);
  const Expr value = packed(weights(within(place[0], extent(0)), within(place[1], extent(1)),
                                    within(place[2], extent(2)),
                                    min(panel * kPanelWidth + lane, extent(3) - 1), group));
  panels(term, lane, word, panel, group) = branch(place[3], value, cast(value.type(), 0));
  return places;
}

}  // namespace autokernel::generators
