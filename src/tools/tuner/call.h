// The calls to tune for, as users write them: "f16:512x64,64x96,transpose_b=0".
#pragma once

#include "autokernel/autokernel.hpp"
#include "src/tools/tuner/request.h"

namespace autokernel::tuner {

struct Call {
  // Rejects a call that the op would.
  Call(const ak_op& op, const std::string& written);

  // With no data. The attributes point into this object.
  Arguments arguments(const ak_op& op) const;

  std::string text;
  std::vector<std::optional<Tensor>> inputs;
  std::vector<std::string> settings;
  bool packed = false;
};

std::vector<Call> calls_in(const ak_op& op, const Request& request);

// The parts of `text` between separators, less empty ones.
std::vector<std::string> parts_of(const std::string& text, const char* separators);

}  // namespace autokernel::tuner
