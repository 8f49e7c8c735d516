// The search for each class of shapes' fastest kernel.
#pragma once

#include <chrono>

#include "src/tools/tuner/call.h"
#include "src/tools/tuner/table.h"
#include "src/tools/tuner/workshop.h"

namespace autokernel::tuner {

class Budget {
 public:
  explicit Budget(double seconds) : seconds_(seconds) {}

  double spent() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  double left() const { return seconds_ - spent(); }

  // Shows progress, on standard error.
  void say(const std::string& text) const {
    std::fprintf(stderr, "[%4.0f of %.0f s] %s\n", spent(), seconds_, text.c_str());
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double seconds_;
};

struct Outcome {
  Entry entry;
  int timed = 0;  // In this run, as against earlier ones.
  int untried = 0;
  std::map<std::string, std::string> rejected;
};

// Tunes each class of `calls` that the budget reaches, and puts it in the table. It returns in a
// child process: see Supervisor.
std::vector<Outcome> search(const ak_op& op, const std::vector<Call>& calls,
                            const ContextOptions& device, const Workshop& workshop,
                            const Request& request, const Budget& budget);

}  // namespace autokernel::tuner
