// An elementwise op, in the operations that Ascend C has.
#pragma once

#include <string>
#include <vector>

namespace autokernel::ascend {

enum class Type { kHalf, kFloat, kInt };

inline const char* name_of(Type type) {
  return type == Type::kHalf ? "half" : type == Type::kFloat ? "float" : "int32_t";
}

inline int bytes_of(Type type) { return type == Type::kHalf ? 2 : 4; }

enum class Operation { kInput, kParameter, kConstant, kCast, kFill, kAdd, kSub, kMul };

// A tensor comes before a scalar among the operands, and kSub never mixes the two.
struct Value {
  Operation operation;
  Type type;
  bool is_tensor;
  std::vector<int> operands;  // Earlier values.
  std::string text;           // An input's or parameter's name, or a constant's literal.
};

// Its name is safe in an identifier, after a prefix.
struct Operand {
  std::string name;
  Type type;
};

struct Parameter : Operand {
  std::string least;  // Literals; empty for no limit.
  std::string most;
};

struct Formula {
  std::vector<Operand> inputs;
  std::vector<Parameter> parameters;
  Operand output;
  std::vector<Value> values;  // No two are alike. Some may be unused.
  int result;                 // A tensor that an instruction computes.
};

}  // namespace autokernel::ascend
