// One run of a bound program, on memory that is all in place.
#pragma once

#include "src/graph/run/binding_pool.h"

namespace autokernel::graph {

// What a run that was cancelled throws. The CPU does not take over.
struct Cancelled : Error {
  Cancelled() : Error(AK_UNAVAILABLE, "the run was cancelled") {}
};

class Execution {
 public:
  // `bases` has an address for each of Block's.
  Execution(const Program& program, Bound& bound, const ak_network_call& call,
            std::vector<ak_address> bases)
      : program_(program),
        bound_(bound),
        schedule_(bound.binding->schedule()),
        call_(call),
        bases_(std::move(bases)) {}

  // On a device, the work may be only enqueued.
  void start();
  void stop_if_cancelled() const;
  void report() const;

 private:
  using Addresses = std::array<ak_address, AK_MAX_OPERANDS>;

  struct Timing {
    const char* where = "plan";
    std::string kernels{};
    double seconds = 0;
  };

  ak_planned_run planned(const Schedule::Step& step, Addresses& addresses) const;
  bool is_needless(const Schedule::Step& step) const;
  void take(const Schedule::Step& step, Report* report) const;
  void time(const Schedule::Step& step);
  bool replay() const;

  const Program& program_;
  Bound& bound_;
  const Schedule& schedule_;
  const ak_network_call& call_;
  std::vector<ak_address> bases_;
  std::vector<Timing> timings_;  // For each of the caller's nodes.
};

}  // namespace autokernel::graph
