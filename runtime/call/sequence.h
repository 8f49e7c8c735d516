#pragma once

#include "runtime/call/plan.h"

namespace autokernel::runtime {

// Runs of plans at fixed addresses. A device that can record them replays that.
class Sequence {
 public:
  Sequence(std::shared_ptr<Context> context, const ak_planned_run* runs, int32_t count);

  void run() const;

 private:
  void record(const std::vector<const Program*>& programs);

  std::shared_ptr<Context> context_;
  std::vector<std::pair<const Plan*, Addresses>> runs_;
  bool checks_on_device_ = false;
  Memory::Owned scratch_;
  std::unique_ptr<Recording> recording_;
};

}  // namespace autokernel::runtime

struct ak_sequence {
  autokernel::runtime::Sequence sequence;
};
