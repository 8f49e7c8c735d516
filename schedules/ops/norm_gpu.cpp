#include "schedules/ops/norm.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/long_sums.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::TailStrategy;
using Halide::Var;

constexpr int kUnrolled = 4, kThreads = 128, kMostAcross = 32;
constexpr int kFewShares = 32, kShares = 16 * kFewShares;

// Returns the inner loop over threads.
Var one_vector_each(Func func, const Var& down, const Expr& channels, int lanes) {
  const Var c = func.args()[0], lane("lane"), across("thread_across"), along("thread_down");
  const Expr vectors = max(channels / lanes, 1), blocks = (vectors - 1) / kMostAcross + 1;
  const Expr width = clamp((vectors - 1) / blocks + 1, 1, kMostAcross);
  func.split(c, c, lane, lanes, TailStrategy::RoundUp)
      .vectorize(lane)
      .gpu_tile(c, down, across, along, width, kThreads / width, TailStrategy::GuardWithIf)
      .gpu_blocks(func.args()[2])
      .never_partition_all();
  return across;
}

void keep_in_registers(Func func, const Func& owner, const Var& loop, int lanes) {
  func.compute_at(owner, loop)
      .store_in(Halide::MemoryType::Register)
      .bound_extent(func.args()[0], lanes);
}

}  // namespace

Expr GroupNormStages::whole_rounds(const Expr& length) {
  return max(length / kUnrolled, 1) * kUnrolled;
}

Expr GroupNormStages::sum_over_group(const std::string& name, const std::vector<Var>& at,
                                     const Expr& members, const Expr& parts, const Term& term) {
  const Var thread("thread");
  const Expr terms = members * parts;
  const Halide::RDom round(0, kUnrolled, 0, (terms - 1) / (kUnrolled * kShares) + 1,
                           name + "_round"),
      share(0, kShares / kFewShares, "share"), last(0, kFewShares, "last");
  const Expr index = (round.y * kUnrolled + round.x) * kShares + thread;
  const Expr place = Halide::cast<uint32_t>(min(index, terms - 1)),
             width = Halide::cast<uint32_t>(members);
  const Expr part = unsafe_promise_clamped(Halide::cast<int>(place / width), 0, parts - 1);
  Func many(name + "_shares"), few(name + "_few_shares"), total(name);
  many(thread, at[0], at[1]) +=
      select(index < terms, term(Halide::cast<int>(place % width), part), 0.0F);
  few(thread, at[0], at[1]) += many(share * kFewShares + thread, at[0], at[1]);
  total(thread, at[0], at[1]) += few(last + thread, at[0], at[1]);
  shares_.insert(shares_.end(), {many, few, total});
  return total(0, at[0], at[1]);
}

void GroupNormStages::schedule(const Halide::Pipeline& pipeline, Func output,
                               const Halide::ImageParam& input, const Buffers& vectors) {
  const int lanes = 16 / input.type().bytes();
  any_strides(vectors);
  for (const Halide::OutputImageParam& buffer : Buffers{input, output.output_buffer()}) {
    any_strides({buffer});
    whole_vectors(buffer, 0, lanes);
  }

  const std::vector<Var> at = moments.args();
  const Expr channels = input.width() / lanes * lanes;
  moments.compute_root().bound(at[0], 0, channels).align_storage(at[0], lanes);
  const Var thread = one_vector_each(moments, at[1], channels, lanes);
  for (Func each : {first, sums}) {
    keep_in_registers(each.vectorize(at[0]), moments, thread, lanes);
    single_point(each, 1);
  }
  const Halide::RVar k = sums.rvars()[0];
  sums.update()
      .reorder(at[0], k)
      .vectorize(at[0])
      .unroll(k, kUnrolled, TailStrategy::GuardWithIf)
      .never_partition_all();

  const Var group = statistics.args()[0], image = statistics.args()[1], alone("alone");
  statistics.compute_root()
      .split(group, group, alone, 1)
      .gpu_threads(alone)
      .gpu_blocks(group, image);
  for (Func each : shares_) {
    const Var own = each.args()[0];
    Func stored = each.in();
    stored.compute_at(statistics, group).store_in(Halide::MemoryType::GPUShared).gpu_threads(own);
    each.compute_at(stored, own).store_in(Halide::MemoryType::Register);
    each.update().unroll(each.rvars()[0]).never_partition_all();
    if (each.rvars().size() == 1) continue;
    const std::string rounds = each.rvars()[1].name();
    carry_long_sums(pipeline, {each.name(), rounds, rounds, 8});
  }

  const Var pixel = output.args()[1], part("part"), round("round"), step("step");
  output.split(pixel, pixel, step, kUnrolled, TailStrategy::GuardWithIf)
      .split(pixel, part, round, part_length / kUnrolled, TailStrategy::GuardWithIf);
  const Var across = one_vector_each(output, part, channels, lanes);
  output.reorder(step, round, across, Var("thread_down"), output.args()[0], part).unroll(step);
  keep_in_registers(factors.unroll(factors.args()[0]), output, across, lanes);
  single_point(factors, 1);
  keep_in_registers(normal, output, round, lanes);
  single_point(normal, 2);
  normal.bound_extent(pixel, kUnrolled).vectorize(at[0]).unroll(pixel).never_partition_all();
  take_branches(pipeline);
}

}  // namespace autokernel::schedules
