// Loops whose length depends on data.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

struct TrimmedLoop {
  std::string variable;
  Expr step = 1;  // How much of the limit one iteration covers.
};

// For a CPU. `limit` is a Func of one i32, which is computed in each iteration of `outer`. Ends the
// `loops` inside once they have covered that much. Their later iterations must change no result.
// Stops the build unless all of the loops are there, after the limit has been stored.
void trim_loops(const Halide::Pipeline& pipeline, const std::string& outer,
                const std::string& limit, const std::vector<TrimmedLoop>& loops);

}  // namespace autokernel::schedules
