#include "src/ops/elementwise/vectors.h"

namespace autokernel::ops::program {
namespace {

// A multiplication of two inputs, a sum with a third, and any function of that and numbers.
struct MultiplyAdd {
  int x, scale, addend;
  int function = 0;
  std::array<float, 2> numbers{};
};

std::optional<MultiplyAdd> matched(const Program& program) {
  const std::vector<Step>& steps = program.steps;
  const auto name_of = [](const Step& step) { return kFunctions[step.function].name; };
  if (steps.size() < 2 || name_of(steps[0]) != "multiply" || name_of(steps[1]) != "add") return {};
  const auto [addend, product] = std::minmax(steps[1].operands[0], steps[1].operands[1]);
  if (addend >= kInputs || product != kInputs) return {};
  MultiplyAdd found{steps[0].operands[0], steps[0].operands[1], addend};
  if (steps.size() == 2) return found;

  const Step& last = steps.back();
  const auto& names = contract::kAfterMultiplyAdd;
  found.function =
      static_cast<int>(std::find(names.begin(), names.end(), name_of(last)) - names.begin());
  if (found.function == static_cast<int>(names.size()) || last.operands[0] != kInputs + 1)
    return {};
  for (int i = 1; i < kFunctions[last.function].operands; ++i) {
    const int step = last.operands[i] - kInputs;
    if (step < 0 || steps[step].function != 0) return {};
    found.numbers[i - 1] = program.numbers[steps[step].operands[0]];
  }
  return found;
}

}  // namespace

bool launch_multiply_add(const Vectors& call, Planner& planner) {
  std::optional<MultiplyAdd> found = matched(call.program);
  if (!found || call.result.bits != 16) return false;
  const auto is_narrow = [&](int input) {
    return same_type(call.inputs[input].dtype, call.result);
  };
  if (!is_narrow(found->x)) std::swap(found->x, found->scale);
  if (!is_narrow(found->x)) return false;
  Launch launch{type_name(call.result)};
  launch.bind("x", call.view(found->x)).bind("output", call.view(kInputs));
  for (const auto& [input, names] :
       {std::pair(found->scale, std::array{"scale", "scale_halves", "scale_is_narrow"}),
        {found->addend, {"addend", "addend_halves", "addend_is_narrow"}}}) {
    const bool narrow = is_narrow(input);
    if (!narrow && !same_type(call.inputs[input].dtype, AK_F32)) return false;
    launch.bind(names[narrow ? 1 : 0], call.view(input))
        .bind(names[narrow ? 0 : 1], call.unused())
        .set(names[2], narrow);
  }
  launch.set("function", found->function).set("p", found->numbers[0]).set("q", found->numbers[1]);
  return planner.try_launch("multiply_add", launch);
}

}  // namespace autokernel::ops::program
