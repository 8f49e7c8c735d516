// The tuner's other processes.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace autokernel::tuner {

// Runs a program, with no shell, and its output in the file `log`. Returns the last lines of that
// if it fails or takes longer than `seconds`, and otherwise nothing.
std::string failure_of(const std::vector<std::string>& command, const std::string& log,
                       unsigned seconds);

// A candidate may crash, hang, or leave its driver unusable. So the work is done in a child
// process, which is started afresh after each such end.
class Supervisor {
 public:
  using Blame = std::function<void(const std::string& candidate, const std::string& cause)>;

  // Returns in the child only. The parent exits as the last child does. Call it before any thread
  // or driver has been started.
  explicit Supervisor(const Blame& blame);

  // Runs `work`. If the process ends in it, or the device fails, that is the candidate's fault.
  void watch(const std::string& candidate, unsigned seconds, const std::function<void()>& work);

 private:
  struct Shared;
  Shared* shared_;
};

}  // namespace autokernel::tuner
