#include "src/adapters/onnx/rule.h"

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
  site.give("cast", site.inputs(),
            {string_attribute("to", name.c_str()), string_attribute("nan", nan)});
}

void takes_numbers(const Candidate& candidate) {
  candidate.require_inputs({AK_F32, AK_I32, AK_I64});
}
void takes_integers(const Candidate& candidate) { candidate.require_inputs({AK_I64, AK_I32}); }
void takes_numbers_or_bools(const Candidate& candidate) {
  candidate.require_inputs({AK_F32, AK_I32, AK_I64, AK_BOOL});
}

void check_where(const Candidate& candidate) {
  const DLDataType type = *candidate.input(1).type;
  if (type.bits < 32 && !same_type(type, AK_BOOL) && !is_real(type))
    decline("there is no kernel that chooses between elements of ", type_name(type));
}

void check_product(const Candidate& candidate) {
  takes_integers(candidate);
  if (candidate.input(0).rank != 1 || candidate.node.integer("noop_with_empty_axes", 0) != 0)
    decline("it is not over all of a list");
}

void product(Site& site) {
  const Shape shape(site.node.integer("keepdims", 1) != 0 ? 1 : 0, 1);
  site.give("reshape", {site.step("product", {site.in(0)}), site.graph.list(shape)});
}

}  // namespace

const Rules& elementwise_rules() {
  constexpr uint32_t kAll = Rule::kAll;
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
      {"Where", 9, check_where, as("where")},
      {"Cast", 6, check_cast, cast},
      // No kernel does these, so they take only what shapes and constants decide.
      {"Div", 7, takes_integers, as("quotient"), kAll},
      {"Mod", 10, takes_integers,
       [](Site& s) { s.give(s.node.integer("fmod", 0) != 0 ? "remainder" : "modulo", s.inputs()); },
       kAll},
      {"Range", 11, takes_integers, as("range"), kAll},
      {"ReduceProd", 1, check_product, product, kAll}};
  return rules;
}

}  // namespace autokernel::onnx
