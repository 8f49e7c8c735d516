// What the default schedule knows of a pipeline's formulas, for the pass that rewrites its loops.
#pragma once

#include <map>
#include <set>

#include "schedules/default.h"
#include "schedules/default/reducer.h"

namespace autokernel::schedules::nests {

struct Role {
  enum Kind {
    kOther,      // Its iterations run in order.
    kAxis,       // They are independent.
    kReduction,  // They update one point.
    kScatter,    // They update points that data or arithmetic chooses.
    kScan
  } kind = kOther;
  std::string func;
  std::string stage;
  std::optional<Reducer> reducer;
  bool is_long = false;  // It runs over a buffer, and not over a window or a few terms.
  bool is_contraction = false;
};

// A Func's name without what Halide and we have added to it.
std::string spoken(const std::string& func);

class Plan {
 public:
  Plan(const Halide::Target& for_target, const DefaultTuning& given)
      : target(for_target), tuning(given) {}

  // Call it once the Funcs are placed.
  void learn_loops(const Halide::Pipeline& pipeline);

  const Role& role_of(const std::string& loop) const;
  int strip_rows() const { return 8 * tuning.task_rows; }

  // Records a choice, for `autokernel inspect`.
  void note(const std::string& func, const std::string& choice);
  void note_loop(const std::string& loop, const std::string& choice);
  std::string notes() const;

  Halide::Target target;
  DefaultTuning tuning;
  bool is_elementwise = false;
  bool has_open_strides = false;      // Then the version being made stays small and plain.
  std::set<std::string> passes;       // The Funcs that have buffers of their own.
  std::set<std::string> strip_loops;  // Each iteration leaves rows for the next.

 private:
  std::map<std::string, Role> roles_;
  std::vector<std::pair<std::string, std::vector<std::string>>> notes_;
};

}  // namespace autokernel::schedules::nests
