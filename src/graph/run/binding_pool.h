// A program's bindings. Shapes that come back keep theirs, and the others share one.
#pragma once

#include <list>

#include "autokernel/fork_safe_mutex.hpp"
#include "src/graph/plan/binding.h"
#include "src/graph/run/replays.h"

namespace autokernel::graph {

struct Bound {
  std::unique_ptr<Binding> binding;
  std::string key{};  // Empty unless it is bound.
  int runs = 0;       // With this key, up to two.
  Replays replays{};
};

class BindingPool {
 public:
  explicit BindingPool(const Program& program) : program_(program) {}

  // No other run has it until the pointer ends. Binding itself holds no lock.
  std::shared_ptr<Bound> bound_to(const std::vector<Tensor>& inputs, bool will_run);

 private:
  // Moves the one that is best for this key, if there is any, to `taken`.
  void take(const std::string& key, std::list<Bound>& taken);

  const Program& program_;
  detail::ForkSafeMutex mutex_;
  std::list<Bound> idle_;            // The latest first.
  std::array<size_t, 32> recent_{};  // Hashes of keys that had none.
  size_t misses_ = 0;
};

}  // namespace autokernel::graph
