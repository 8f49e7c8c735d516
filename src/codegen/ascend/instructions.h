#pragma once

#include "src/codegen/ascend/formula.h"

namespace autokernel::ascend {

// What computes one tile. It names the operands' tiles `local_<name>`, the parameters
// `value_<name>`, and the tile's length `count`.
struct Instructions {
  std::vector<std::string> statements;
  std::vector<Operand> inputs;  // Those that it reads.
  std::vector<Operand> temporaries;
};

Instructions instructions_for(const Formula& formula);

}  // namespace autokernel::ascend
