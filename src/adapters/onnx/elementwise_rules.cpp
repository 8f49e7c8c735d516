#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

// With any number of inputs.
std::function<void(Site&)> over_all(const char* op) {
  return [op](Site& site) {
    const size_t last = site.node.inputs.size() - 1;
    if (last == 0) return site.give("identity", site.inputs());
    std::string result = site.in(0);
    for (size_t i = 1; i < last; ++i) result = site.step(op, {result, site.in(i)});
    site.give(op, {result, site.in(last)});
  };
}

void clip(Site& site) {
  const auto bound = [&](size_t index, const char* name, float otherwise) {
    if (!site.node.has_input(index)) return site.number(name, otherwise);
    return site.input(index).rank == 0
               ? site.in(index)
               : site.step("reshape", {site.in(index), site.graph.list({})});
  };
  site.give("clamp", {site.in(0), bound(1, "min", std::numeric_limits<float>::lowest()),
                      bound(2, "max", std::numeric_limits<float>::max())});
}

void power(Site& site) {
  const bool is_float = is_real(*site.input(1).type) && site.input(1).type->bits <= 32;
  site.give("power", {site.in(0), is_float ? site.in(1) : site.step("cast", {site.in(1)})});
}

void check_cast(const Candidate& candidate) {
  const DLDataType from = *candidate.input(0).type, to = *candidate.output(0).type;
  if (ak_graph_can_cast(from, to) == 0)
    decline("there is no kernel for a cast from ", type_name(from), " to ", type_name(to));
}

void cast(Site& site) {
  const DLDataType to = *site.output(0).type;
  const std::string name = type_name(to);
  // As ONNX Runtime has it on x86. As an index, 0 would pass for a good one.
  const char* nan = to.code == kDLInt && to.bits >= 32 ? "lowest" : "zero";
  site.give("cast", {site.in(0)},
            {string_attribute("to", name.c_str()), string_attribute("nan", nan)});
}

void takes_numbers_or_bools(const Candidate& candidate) {
  if (!same_type(*candidate.input(0).type, AK_BOOL)) takes_numbers(candidate);
}

Expression mod(Site& site, const Expression& x) {
  const Expression y = operand(site, 1);
  Expression rest = x("remainder", {y});
  if (site.node.integer("fmod", 0) != 0) return rest;
  if (!is_real(*site.input(0).type)) return x("modulo", {y});
  return where(rest == 0, where(y < 0, x.number(-0.0), x.number(0)),
               where((rest < 0) == (y < 0), rest, rest + y));
}

void clip_integers(Site& site) {
  Expression x = operand(site, 0);
  if (site.node.has_input(1)) x = x("maximum", {operand(site, 1).shaped({})});
  if (site.node.has_input(2)) x = x("minimum", {operand(site, 2).shaped({})});
  x.give();
}

void bit_cast(Site& site) {
  const std::string to = type_name(*site.output(0).type);
  site.give("bit_cast", site.inputs(), {string_attribute("to", to.c_str())});
}

void check_dropout(const Candidate& candidate) {
  if (candidate.node.has_input(2)) decline("it may be in training mode");
  if (candidate.node.has_output(1) && candidate.node.version < 12) decline("it gives a mask");
}

void dropout(Site& site) {
  const Expression x = operand(site, 0);
  site.give("identity", {site.in(0)});
  x.integer(1, AK_BOOL)("broadcast", {x.extents()}).give(1);
}

}  // namespace

const Rules& elementwise_rules() {
  static const Rules rules{
      {"Add", 7, takes_numbers, as("add")},
      {"Sum", 8, takes_f32, over_all("add")},
      {"Sub", 7, takes_numbers, as("subtract")},
      {"Mul", 7, takes_numbers, as("multiply")},
      {"Div", 7, takes_f32, as("divide")},
      {"Max", 6, takes_numbers, over_all("maximum")},
      {"Min", 6, takes_numbers, over_all("minimum")},
      {"Pow", 7, takes_f32_first, power},
      {"Neg", 6, takes_numbers, as("negate")},
      {"Abs", 6, takes_numbers, as("abs")},
      {"Reciprocal", 6, takes_f32, [](Site& s) { s.give("divide", {s.graph.number(1), s.in(0)}); }},
      {"Floor", 6, takes_f32, as("floor")},
      {"Ceil", 6, takes_f32, as("ceil")},
      {"Round", 11, takes_f32, as("round")},
      {"Log", 6, takes_f32, as("log")},
      {"Atan", 7, takes_f32, as("atan")},
      {"Sqrt", 6, takes_f32, as("sqrt")},
      {"Exp", 6, takes_f32, as("exp")},
      {"Erf", 9, takes_f32, as("erf")},
      {"Sin", 7, takes_f32, as("sin")},
      {"Cos", 7, takes_f32, as("cos")},
      {"Tanh", 6, takes_f32, as("tanh")},
      {"Sigmoid", 6, takes_f32, as("sigmoid")},
      {"Relu", 6, takes_f32,
       [](Site& s) { s.give("clamp", {s.in(0), s.graph.number(0), s.graph.number(HUGE_VALF)}); }},
      {"LeakyRelu", 6, takes_f32,
       [](Site& s) { s.give("leaky_relu", {s.in(0), s.number("alpha", 0.01F)}); }},
      {"PRelu", 7, takes_f32, as("leaky_relu")},
      {"HardSigmoid", 6, takes_f32,
       [](Site& s) {
         s.give("hard_sigmoid", {s.in(0), s.number("alpha", 0.2F), s.number("beta", 0.5F)});
       }},
      {"HardSwish", 14, takes_f32, as("hard_swish")},
      {"Swish", 24, takes_f32, [](Site& s) { s.give("swish", {s.in(0), s.number("alpha", 1)}); }},
      {"Gelu", 20, takes_f32,
       [](Site& s) {
         s.give(s.node.text("approximate", "none") == "tanh" ? "gelu_tanh" : "gelu", s.inputs());
       }},
      {"Clip", 6, takes_f32, clip},
      {"Equal", 7, takes_numbers_or_bools, as("equal")},
      {"Less", 7, takes_numbers, as("less")},
      {"LessOrEqual", 12, takes_numbers, as("less_equal")},
      {"Greater", 7, takes_numbers, as("greater")},
      {"GreaterOrEqual", 12, takes_numbers, as("greater_equal")},
      {"IsNaN", 9, takes_f32, as("is_nan")},
      {"And", 7, takes_any_type, as("and")},
      {"Or", 7, takes_any_type, as("or")},
      {"Not", 1, takes_any_type, as("not")},
      {"Where", 9, takes_any_type, as("where")},
      {"Cast", 6, check_cast, cast},
      {"CastLike", 15, check_cast, cast},
      {"BitCast", 26, takes_any_type, bit_cast},
      {"Dropout", 7, check_dropout, dropout},
      {"Xor", 7, takes_any_type,
       formula([](Site& s, const auto& x) { return (x == operand(s, 1))("not"); })},
      {"Clip", 12, takes_integers, clip_integers},
      {"Relu", 14, takes_integers, formula([](Site& s, const auto& x) {
         return x("maximum", {x.integer(0, *s.input(0).type)});
       })},
      {"BitwiseAnd", 18, takes_integers, as("bit_and")},
      {"BitwiseOr", 18, takes_integers, as("bit_or")},
      {"BitwiseXor", 18, takes_integers, as("bit_xor")},
      {"BitwiseNot", 18, takes_integers, formula([](Site& s, const auto& x) {
         return x("bit_xor", {x.integer(-1, *s.input(0).type)});
       })},
      {"BitShift", 11, takes_integers,
       [](Site& s) {
         s.give(s.node.text("direction", "") == "LEFT" ? "shift_left" : "shift_right", s.inputs());
       }},
      {"Div", 7, takes_integers, as("quotient")},
      {"Mod", 10, takes_numbers, formula(mod)},
      {"Range", 11, [](const Candidate& c) { c.require_inputs({AK_F32, AK_I32, AK_I64}); },
       as("range"), 0b111}};
  return rules;
}

}  // namespace autokernel::onnx
