#include "src/codegen/explanations.h"

#include <regex>

namespace autokernel::codegen {
namespace {

namespace ir = Halide::Internal;
using Halide::Expr;

// The text in an argument, with each buffer named as the op's schema names it.
std::string words_in(const Expr& argument) {
  std::string words;
  schedules::for_each_node<ir::StringImm>(argument, [&](const auto* op) { words += op->value; });
  words = std::regex_replace(words, std::regex("^(Input|Output) buffer |\\s+$"), "");
  return std::regex_replace(words, std::regex(R"((\w+)\.extent\.(\d))"), "$1.dim($2).extent()");
}

std::vector<Expr> explanation(const std::string& text, std::vector<Expr> numbers = {}) {
  numbers.resize(3, 0);
  for (Expr& number : numbers) number = Halide::cast<double>(number);
  numbers.insert(numbers.begin(), Expr(text));
  return numbers;
}

}  // namespace

std::vector<Expr> explanation_of(const ir::Call* error) {
  const std::vector<Expr>& at = error->args;
  const auto is = [&](const std::string& kind) {
    return ir::starts_with(error->name, "halide_error_" + kind);
  };
  if (is("access_out_of_bounds")) {
    return explanation(
        words_in(at[0]) + " is too small: the op needs indices {} to {} of an axis of extent {}",
        {at[2], at[3], at[5] + 1});
  }
  if (is("constraint_violated")) {
    return explanation(words_in(at[0]) + " is {}; expected {}", {at[1], at[3]});
  }
  if (is("param_too_")) {
    const char* side = is("param_too_small") ? "least" : "most";
    return explanation(words_in(at[0]) + " is {}; expected at " + side + " {}", {at[1], at[2]});
  }
  if (is("requirement_failed")) return explanation("a requirement is not met: " + words_in(at[1]));
  return explanation("the generator refuses these arguments (" + error->name + ")");
}

}  // namespace autokernel::codegen
