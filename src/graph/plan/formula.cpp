#include "src/graph/plan/formula.h"

#include <sstream>

#include "schedules/contract.h"

namespace autokernel::graph {
namespace {

namespace machine = contract::interpreter;

class FormulaWriter {
 public:
  explicit FormulaWriter(const Graph& graph) : graph_(graph) { formula_.inputs.fill(kAbsent); }

  void write(const Node& node) {
    std::vector<std::string> operands;
    std::string function = node.op->name;
    const float exponent = function == "power" ? number_in(graph_, node.inputs[1]).value_or(0) : 0;
    const bool multiplies = exponent == 2 || exponent == 3;
    operands.reserve(node.inputs.size());
    for (size_t i = 0; i < (multiplies ? 1 : node.inputs.size()); ++i)
      operands.push_back(word_for(node.inputs[i], i + 1 == node.inputs.size()));
    if (multiplies) {
      function = "multiply";
      operands.push_back(exponent == 2 ? operands[0]
                                       : step("multiply", {operands[0], operands[0]}));
    } else if (function.rfind("greater", 0) == 0) {
      function.replace(0, 7, "less");
      std::swap(operands[0], operands[1]);
    } else if (function == "cast") {
      function = is_bool(node.outputs[0]) ? "or" : "copy";
      operands.resize(function == "or" ? 2 : 1, std::string(operands[0]));
    }
    words_[node.outputs[0]] = step(function, operands);
  }

  std::optional<Formula> finished(int result) {
    // The last step decides the result's type.
    if (is_bool(result) && !gives_bool_) step("or", {words_[result], words_[result]});
    if (floats_ > machine::kFloatInputs || bools_ > machine::kBoolInputs ||
        numbers_.size() > machine::kMostNumbers || steps_ + numbers_.size() > machine::kMostSteps)
      return std::nullopt;
    return formula_;
  }

 private:
  bool is_bool(int value) const { return same_type(graph_.values[value].type, AK_BOOL); }

  std::string step(const std::string& function, const std::vector<std::string>& operands) {
    formula_.text += concat(function, " ", joined(operands, " "), ";");
    for (const machine::Function& each : machine::kFunctions) {
      if (each.name == function) gives_bool_ = each.gives_bool;
    }
    return concat("#", steps_++);
  }

  // A program needs some input, so the last operand of its first step may have to be one.
  std::string word_for(int value, bool is_last) {
    if (const auto found = words_.find(value); found != words_.end()) return found->second;
    const std::optional<float> number = number_in(graph_, value);
    if (number && !std::isnan(*number) && (floats_ + bools_ > 0 || !is_last)) {
      std::ostringstream digits;
      digits.imbue(std::locale::classic());
      digits.precision(9);
      digits << *number;
      return *numbers_.insert(digits.str()).first;
    }
    const int index = is_bool(value) ? bools_++ : floats_++;
    const size_t operand = index + (is_bool(value) ? machine::kFloatInputs : 0);
    if (operand < formula_.inputs.size()) formula_.inputs[operand] = value;
    return words_[value] = concat(is_bool(value) ? "b" : "x", index);
  }

  const Graph& graph_;
  Formula formula_;
  std::map<int, std::string> words_;
  std::set<std::string> numbers_;
  int floats_ = 0, bools_ = 0;
  size_t steps_ = 0;
  bool gives_bool_ = false;
};

}  // namespace

bool is_step(const Graph& graph, const Node& node) {
  const auto fits = [&](int value) {
    const DLDataType type = graph.values[value].type;
    return same_type(type, AK_F32) || same_type(type, AK_BOOL);
  };
  return node.op->has(Operator::kElementwise) && fits(node.outputs[0]) &&
         std::all_of(node.inputs.begin(), node.inputs.end(), fits);
}

std::optional<Formula> formula_of(const Graph& graph, const std::vector<const Node*>& steps) {
  FormulaWriter writer(graph);
  for (const Node* node : steps) writer.write(*node);
  return writer.finished(steps.back()->outputs[0]);
}

}  // namespace autokernel::graph
