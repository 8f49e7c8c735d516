#include "schedules/default/gpu.h"
#include "schedules/passes/inline_ptx.h"

namespace autokernel::schedules::nests {
namespace {

// One point's totals, as the threads of a team pass them around.
struct Exchange {
  Stmt publish(const Expr& slot) const {
    std::vector<Stmt> stores;
    for (const Expr& value : totals.at(point))
      stores.push_back(team.kernel.set_shared(word(stores.size(), slot), value));
    return in_order(stores);
  }

  Values published(const Expr& slot) const {
    Values values;
    for (const Halide::Type& type : totals.types)
      values.push_back(team.kernel.shared(type, word(values.size(), slot)));
    return values;
  }

  Expr word(size_t value, const Expr& slot) const { return static_cast<int>(value) * slots + slot; }

  Stmt take(Values others, const Expr& are_before, const Expr& replace = ir::const_false()) const {
    Lets lets;
    for (Expr& other : others) other = lets("other", other);
    return lets.around(
        in_order({before != nullptr ? when(are_before, before->merge(point, others)) : Stmt(),
                  when(replace, totals.set(point, others), totals.merge(point, others))}));
  }

  // A butterfly: in each step, a lane takes in what the lane at twice the last distance has.
  Stmt through_memory() const {
    Kernel& kernel = team.kernel;
    const Loop steps{fresh("step"), kernel.host("steps", log2_of(kernel.threads[team.axis]))};
    const Expr distance = 1 << steps.variable(), lane = kernel.thread(team.axis);
    const Expr own = kernel.thread_in_block();
    const Expr partner =
        own + ((lane ^ distance) - lane) * (team.axis == 0 ? 1 : kernel.threads[0]);
    return Nest{{steps},
                in_order({publish(own), barrier(), take(published(partner), (lane & distance) != 0),
                          barrier()})}
        .statement();
  }

  // The same within a warp. Then each thread takes in each warp's result.
  Stmt through_warps() const {
    const Kernel& kernel = team.kernel;
    const Expr lane = kernel.thread(0), lanes = kernel.threads[0];
    std::vector<Stmt> steps;
    for (int distance = 1; distance < kWarp; distance *= 2) {
      Values others;
      for (const Expr& value : totals.at(point)) {
        const std::string shuffle =
            "shfl.sync.bfly.b32 $r, $0, " + std::to_string(distance) + ", 31, -1;";
        others.push_back(
            from_word(value.type(), ptx_value(Halide::UInt(32), shuffle, {as_word(value)})));
      }
      Lets lets;
      for (Expr& other : others) other = lets("other", other);
      steps.push_back(lets.around(when(distance < lanes, take(others, (lane & distance) != 0))));
    }
    const Loop warps{fresh("warp"), lanes / kWarp};
    const Expr first = kernel.thread(1) * warps.extent;
    const Stmt each = take(published(first + warps.variable()), warps.variable() < lane / kWarp,
                           warps.variable() == 0);
    steps.push_back(when(
        lanes > kWarp, in_order({barrier(), when(lane % kWarp == 0, publish(first + lane / kWarp)),
                                 barrier(), Nest{{warps}, each}.statement()})));
    return in_order(steps);
  }

  const Team& team;
  const Totals& totals;
  const Totals* before;
  Expr point;
  int slots;
};

}  // namespace

Stmt Team::merge(const Totals& totals, const Totals* before) const {
  // Only our own build expands inline PTX.
  const bool has_warps = is_cuda(plan) && axis == 0 && group_size(plan) >= kWarp &&
                         plan.target.has_feature(Halide::Target::NoRuntime);
  const int slots = has_warps ? most_threads / kWarp : most_threads;
  kernel.shared_words =
      std::max(kernel.shared_words, static_cast<int>(totals.buffers.size()) * slots);
  return totals.for_each([&](int, const Expr& point) {
    const Exchange exchange{*this, totals, before, point, slots};
    return has_warps ? exchange.through_warps() : exchange.through_memory();
  });
}

}  // namespace autokernel::schedules::nests
