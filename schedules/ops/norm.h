// Group norm on CUDA, for images whose channels are last.
#pragma once

#include <functional>

#include "schedules/layouts.h"

namespace autokernel::schedules {

// Three kernels give the parts' moments, the groups' statistics and the output. In the first and
// the last, a thread has one vector of channels in one part.
class GroupNormStages {
 public:
  using Term = std::function<Halide::Expr(const Halide::Expr& member, const Halide::Expr& part)>;

  // A length that the loops can be unrolled in.
  static Halide::Expr whole_rounds(const Halide::Expr& length);

  // At each point `at`, which is (group, image). A block's threads share the terms out.
  Halide::Expr sum_over_group(const std::string& name, const std::vector<Halide::Var>& at,
                              const Halide::Expr& members, const Halide::Expr& parts,
                              const Term& term);

  void schedule(const Halide::Pipeline& pipeline, Halide::Func output,
                const Halide::ImageParam& input, const Buffers& vectors);

  Halide::Expr part_length;
  Halide::Func first{"first"}, sums{"sums"}, moments{"moments"};  // (channel, part, image)
  Halide::Func statistics{"statistics"};                          // (group, image)
  Halide::Func factors{"factors"};                                // (channel, image)
  Halide::Func normal{"normal"};                                  // Before the activation.

 private:
  std::vector<Halide::Func> shares_;  // Of the sums over groups: (thread, group, image).
};

}  // namespace autokernel::schedules
