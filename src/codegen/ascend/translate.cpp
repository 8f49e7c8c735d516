#include "src/codegen/ascend/translate.h"

#include <iomanip>

#include "src/codegen/elementwise.h"
#include "src/codegen/text.h"

namespace autokernel::ascend {
namespace {

namespace ir = Halide::Internal;
using codegen::text_of;
using Halide::Expr;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw std::runtime_error(text_of(parts...));
}

std::string identifier(const std::string& given) {
  std::string name = codegen::declared_name(given);
  std::replace_if(name.begin(), name.end(), [](uint8_t c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

// Empty if `value` is not a constant.
std::string literal_of(const Expr& value) {
  if (const auto integer = ir::as_const_int(value)) return std::to_string(*integer);
  const auto real = ir::as_const_float(value);
  if (!real) return "";
  if (std::isnan(*real)) return "__builtin_nanf(\"\")";
  if (std::isinf(*real)) return *real < 0 ? "-__builtin_inff()" : "__builtin_inff()";
  const std::string digits = text_of(std::setprecision(9), *real);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0F" : "F");
}

Type type_of(const Halide::Type& type) {
  if (type == Halide::Float(16)) return Type::kHalf;
  if (type == Halide::Float(32)) return Type::kFloat;
  if (type == Halide::Int(32)) return Type::kInt;
  refuse("it computes in ", type, "; expected f16 or f32");
}

Operand operand_for(const codegen::Instance& instance, const Halide::Parameter& buffer) {
  const Halide::Type type = instance.element_type(buffer);
  if (type != Halide::Float(16) && type != Halide::Float(32))
    refuse(codegen::declared_name(buffer.name()), " has type ", type, "; expected f16 or f32");
  return {identifier(buffer.name()), type_of(type)};
}

Parameter parameter_for(const Halide::Parameter& scalar) {
  const auto limit = [](const Expr& value) {
    return value.defined() ? literal_of(ir::simplify(value)) : "";
  };
  return {{identifier(scalar.name()), type_of(scalar.type())},
          limit(scalar.min_value()),
          limit(scalar.max_value())};
}

std::string operation_in(const Expr& expression) {
  if (const auto* call = expression.as<ir::Call>()) {
    // Halide puts the type after a maths function's name.
    return call->name.substr(0, call->name.rfind("_f" + std::to_string(call->type.bits())));
  }
  const std::map<ir::IRNodeType, const char*> names{
      {ir::IRNodeType::Div, "division"},  {ir::IRNodeType::Mod, "modulo"},
      {ir::IRNodeType::Min, "min"},       {ir::IRNodeType::Max, "max"},
      {ir::IRNodeType::Select, "select"}, {ir::IRNodeType::Reinterpret, "reinterpret"}};
  const auto found = names.find(expression.node_type());
  return found != names.end() ? found->second : text_of("a value of type ", expression.type());
}

class Translator {
 public:
  explicit Translator(const codegen::Instance& instance) : instance_(instance) {}

  std::vector<Value> values;

  // The output's value, as the result of an instruction.
  int result() {
    const int result = value_of(instance_.pipeline.outputs()[0].function(), 0);
    const Value value = values[result];
    if (!value.is_tensor) return number({Operation::kFill, value.type, true, {result}, ""});
    if (value.operation != Operation::kInput) return result;
    return arithmetic(Operation::kMul, result, constant(value.type, "1.0F"));
  }

 private:
  int number(const Value& value) {
    const auto [place, is_new] = numbers_.emplace(
        std::tuple(value.operation, value.type, value.operands, value.text), values.size());
    if (is_new) values.push_back(value);
    return place->second;
  }

  int constant(Type type, const std::string& literal) {
    return number({Operation::kConstant, type, false, {}, literal});
  }

  int arithmetic(Operation operation, int a, int b) {
    const Type type = values[a].type;
    if (values[a].is_tensor != values[b].is_tensor) {
      // Atlas A2 adds and multiplies by a scalar, and does not subtract one. Negation is exact.
      if (operation == Operation::kSub)
        return arithmetic(Operation::kAdd, a,
                          arithmetic(Operation::kMul, b, constant(type, "-1.0F")));
      if (values[b].is_tensor) std::swap(a, b);
    }
    return number({operation, type, values[a].is_tensor, {a, b}, ""});
  }

  bool is_widened_tensor(int index) const {
    return values[index].operation == Operation::kCast && values[index].is_tensor &&
           values[index].type == Type::kFloat;
  }

  int cast(const ir::Cast* op) {
    const int from = value_of(op->value);
    if (!op->type.is_float() || !(op->value.type().is_float() || op->value.type().is_int()))
      refuse("it casts ", op->value.type(), " to ", op->type, "; expected f16 or f32");
    const Value value = values[from];
    const Type type = type_of(op->type);
    // f32 has over twice the digits of f16, so one operation rounds alike in either.
    if (type == Type::kHalf && value.operands.size() == 2 && is_widened_tensor(value.operands[0]) &&
        is_widened_tensor(value.operands[1])) {
      return arithmetic(value.operation, values[value.operands[0]].operands[0],
                        values[value.operands[1]].operands[0]);
    }
    return type == value.type ? from
                              : number({Operation::kCast, type, value.is_tensor, {from}, ""});
  }

  template <class Node>
  int binary(Operation operation, const Node* op) {
    const int a = value_of(op->a);
    const int b = value_of(op->b);
    type_of(op->type);  // Refuses arithmetic on a half's bits.
    return arithmetic(operation, a, b);
  }

  int input(const ir::Call* call) {
    if (!call->param.defined()) refuse("it reads the constant buffer ", call->name);
    const Operand operand = operand_for(instance_, call->param);
    return number({Operation::kInput, operand.type, true, {}, operand.name});
  }

  int translated(const Expr& expression) {
    if (const auto* op = expression.as<ir::Add>()) return binary(Operation::kAdd, op);
    if (const auto* op = expression.as<ir::Sub>()) return binary(Operation::kSub, op);
    if (const auto* op = expression.as<ir::Mul>()) return binary(Operation::kMul, op);
    if (const auto* op = expression.as<ir::Cast>()) return cast(op);
    if (const auto* op = expression.as<ir::Variable>())
      return number({Operation::kParameter, type_of(op->type), false, {}, identifier(op->name)});
    if (const std::string literal = literal_of(expression); !literal.empty())
      return constant(type_of(expression.type()), literal);
    // Generators carry a half as its bits.
    if (const auto* op = expression.as<ir::Reinterpret>();
        op != nullptr && (op->type == Halide::Float(16) || op->type == Halide::UInt(16))) {
      return value_of(op->value);
    }
    if (const auto* call = expression.as<ir::Call>()) {
      if (call->is_strict_float_intrinsic()) return value_of(ir::unstrictify_float(call));
      if (call->call_type == ir::Call::Image) return input(call);
      if (call->call_type == ir::Call::Halide)
        return value_of(ir::Function(call->func), call->value_index);
    }
    refuse("it uses ", operation_in(expression), "; expected only add, subtract and multiply");
  }

  int value_of(const Expr& expression) {
    const auto known = expressions_.find(expression);
    if (known != expressions_.end()) return known->second;
    return expressions_[expression] = translated(expression);
  }

  // Every Func is read at its reader's own point, so the coordinates need no substitution.
  int value_of(const ir::Function& func, int index) {
    const Expr& definition = func.values()[index];
    const auto known = expressions_.find(definition);
    if (known != expressions_.end()) return known->second;
    return expressions_[definition] = value_of(ir::substitute_in_all_lets(definition));
  }

  const codegen::Instance& instance_;
  std::map<Expr, int, Halide::ExprCompare> expressions_;
  std::map<std::tuple<Operation, Type, std::vector<int>, std::string>, int> numbers_;
};

}  // namespace

Formula translate(const codegen::Instance& instance) {
  if (const std::string reason = codegen::why_not_elementwise(instance); !reason.empty())
    refuse("it is not elementwise: ", reason);
  if (instance.outputs.size() > 1)
    refuse("it has ", instance.outputs.size(), " outputs; expected 1");
  if (!instance.pipeline.requirements().empty()) refuse("it uses add_requirement");
  Formula formula{};
  for (const Halide::Parameter& input : instance.inputs)
    formula.inputs.push_back(operand_for(instance, input));
  for (const Halide::Parameter& scalar : instance.scalars)
    formula.parameters.push_back(parameter_for(scalar));
  formula.output = operand_for(instance, instance.outputs[0]);
  Translator translator(instance);
  formula.result = translator.result();
  formula.values = std::move(translator.values);
  return formula;
}

}  // namespace autokernel::ascend
