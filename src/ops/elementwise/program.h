// An elementwise program, from its text.
#pragma once

#include "autokernel/op.hpp"
#include "schedules/contract.h"

namespace autokernel::ops::program {

using namespace contract::interpreter;

constexpr int kInputs = kFloatInputs + kBoolInputs;

struct Step {
  int function;  // Its place in kFunctions.
  // Values count the inputs, and then the steps. A step that loads a number has its place instead.
  std::array<int, 3> operands{};
};

struct Program {
  explicit Program(std::string_view text);

  // As the kernel takes the steps. The result ends up in slot 0.
  std::vector<int32_t> words() const;

  std::vector<Step> steps;
  std::vector<float> numbers;
  uint32_t inputs_read = 0;
};

}  // namespace autokernel::ops::program
