#include "src/codegen/ascend/instructions.h"

#include <algorithm>

#include "src/codegen/text.h"

namespace autokernel::ascend {
namespace {

using codegen::text_of;

constexpr int kUnused = -1;

// The last value that reads each value, among those that the result needs.
std::vector<int> last_readers(const Formula& formula) {
  std::vector<int> readers(formula.values.size(), kUnused);
  readers[formula.result] = formula.result;
  for (int index = formula.result; index >= 0; --index) {
    if (readers[index] == kUnused) continue;
    for (const int operand : formula.values[index].operands)
      readers[operand] = std::max(readers[operand], index);
  }
  return readers;
}

// The scalar unit has no half arithmetic, so a half scalar is a float that has been rounded.
std::string scalar_statement(const std::string& name, const Value& value,
                             const std::vector<std::string>& operands) {
  const char* sign = value.operation == Operation::kAdd   ? " + "
                     : value.operation == Operation::kSub ? " - "
                                                          : " * ";
  std::string text = value.operation == Operation::kCast ? "static_cast<float>(" + operands[0] + ")"
                                                         : operands[0] + sign + operands[1];
  if (value.type == Type::kHalf) text = "static_cast<float>(static_cast<half>(" + text + "))";
  return text_of("const ", value.type == Type::kInt ? "int32_t " : "float ", name, " = ", text,
                 ";");
}

std::string vector_statement(const std::string& name, const Value& value,
                             std::vector<std::string> operands, bool ends_in_scalar) {
  std::string function = value.operation == Operation::kAdd   ? "Add"
                         : value.operation == Operation::kSub ? "Sub"
                                                              : "Mul";
  if (ends_in_scalar) {
    function = value.operation == Operation::kFill ? "Duplicate" : function + "s";
    if (value.type == Type::kHalf) operands.back() = "static_cast<half>(" + operands.back() + ")";
  } else if (value.operation == Operation::kCast) {
    function = "Cast";
    operands.push_back(
        text_of("AscendC::RoundMode::", value.type == Type::kHalf ? "CAST_RINT" : "CAST_NONE"));
  }
  std::string text = "AscendC::" + function + "(" + name;
  for (const std::string& operand : operands) text += ", " + operand;
  return text + ", count);";
}

// Hands out tiles of scratch memory, each as often as its values' lives allow.
class Temporaries {
 public:
  std::vector<Operand> all;

  // For value `index`, which lives until value `last_reader` has been computed.
  std::string take(Type type, int index, int last_reader) {
    size_t slot = 0;
    while (slot < all.size() && (all[slot].type != type || busy_until_[slot] >= index)) ++slot;
    if (slot == all.size()) {
      all.push_back({std::to_string(slot), type});
      busy_until_.push_back(0);
    }
    busy_until_[slot] = last_reader;
    return "local_" + all[slot].name;
  }

 private:
  std::vector<int> busy_until_;
};

}  // namespace

Instructions instructions_for(const Formula& formula) {
  const std::vector<int> readers = last_readers(formula);
  std::vector<std::string> names(formula.values.size());
  std::vector<std::string> statements;
  std::vector<Operand> inputs;
  Temporaries temporaries;
  for (int index = 0; index <= formula.result; ++index) {
    if (readers[index] == kUnused) continue;
    const Value& value = formula.values[index];
    std::string& name = names[index];
    std::vector<std::string> operands(value.operands.size());
    std::transform(value.operands.begin(), value.operands.end(), operands.begin(),
                   [&](int operand) { return names[operand]; });
    if (value.operation == Operation::kConstant) {
      name = value.text;
    } else if (value.operation == Operation::kParameter) {
      name = "value_" + value.text;
    } else if (value.operation == Operation::kInput) {
      name = "local_" + value.text;
      inputs.push_back({value.text, value.type});
    } else if (!value.is_tensor) {
      name = text_of("value_", index);
      statements.push_back(scalar_statement(name, value, operands));
    } else {
      name = index == formula.result ? "local_" + formula.output.name
                                     : temporaries.take(value.type, index, readers[index]);
      statements.push_back(vector_statement(name, value, operands,
                                            !formula.values[value.operands.back()].is_tensor));
      // Vector instructions overlap in time. Even the last must finish reading the temporaries
      // before the next tile's first writes them.
      if (!temporaries.all.empty()) statements.emplace_back("AscendC::PipeBarrier<PIPE_V>();");
    }
  }
  return {statements, inputs, temporaries.all};
}

}  // namespace autokernel::ascend
