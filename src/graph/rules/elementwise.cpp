#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

std::vector<Ref> unary(Site& site, const char* name, float p = 0, float q = HUGE_VALF) {
  return {site.build.call(ak_unary_op(), {site.input(0)},
                          {function(name), float_attribute("p", p), float_attribute("q", q)})};
}

// With any number of inputs.
std::vector<Ref> chain(Site& site, const char* name) {
  Ref result = site.input(0);
  for (size_t i = 1; i < site.inputs.size(); ++i) {
    result = name == nullptr ? site.build.call(ak_add_op(), {result, site.input(i)})
                             : binary(site, name, result, site.input(i));
  }
  return {result};
}

std::vector<Ref> compared(Site& site, const char* name) {
  return {site.build.call(ak_compare_op(), site.inputs, {function(name)})};
}

Ref converted(Site& site, const Ref& value, DLDataType type) {
  if (same_type(value.dtype, type)) return value;
  const std::string name = type_name(type);
  // As ONNX Runtime has it on x86. As an index, 0 would pass for a good one.
  const char* nan = type.code == kDLInt && type.bits >= 32 ? "lowest" : "zero";
  return site.build.call(ak_cast_op(), {value},
                         {string_attribute("to", name.c_str()), string_attribute("nan", nan)});
}

std::vector<Ref> clip(Site& site) {
  std::array<float, 2> bounds{site.node.get("min", std::numeric_limits<float>::lowest()),
                              site.node.get("max", std::numeric_limits<float>::max())};
  std::array<std::optional<Ref>, 2> unknown;
  for (size_t i = 0; i < 2; ++i) {
    if (!site.node.has_input(i + 1)) continue;
    const std::optional<float> number = known_number(site.input(i + 1));
    if (number && !std::isnan(*number)) {
      bounds[i] = *number;
    } else {
      unknown[i] = site.build.reshaped(site.input(i + 1), {});
    }
  }
  if (!unknown[0] && !unknown[1]) return unary(site, "clamp", bounds[0], bounds[1]);
  const Ref raised =
      binary(site, "maximum", site.input(0), unknown[0].value_or(known_scalar(bounds[0])));
  return {binary(site, "minimum", raised, unknown[1].value_or(known_scalar(bounds[1])))};
}

std::vector<Ref> power(Site& site) {
  const Ref& x = site.input(0);
  const std::optional<float> exponent =
      site.input(1).rank <= x.rank ? known_number(site.input(1)) : std::nullopt;
  if (exponent == 2.0F) return {binary(site, "multiply", x, x)};
  if (exponent == 3.0F) return {binary(site, "multiply", binary(site, "multiply", x, x), x)};
  return {binary(site, "power", x, converted(site, site.input(1), AK_F32))};
}

bool drops_high_word(DLDataType from, DLDataType to) {
  return !is_real(from) && !is_real(to) && from.bits == 64 && to.bits == 32;
}

// Other casts go through f32, which must not change the result. Between integers, ONNX wraps where
// we would saturate.
void check_cast(const Candidate& candidate) {
  const DLDataType from = *candidate.input(0).type, to = *candidate.output(0).type;
  if (same_type(from, to) || same_type(from, AK_F32) || same_type(to, AK_F32) ||
      drops_high_word(from, to))
    return;
  const bool widens = to.bits > from.bits && (from.code != kDLInt || to.code == kDLInt);
  if (from.bits <= 16 && (is_real(from) || is_real(to) || widens || same_type(from, AK_BOOL)))
    return;
  if (!is_real(from) && same_type(to, AK_BOOL)) return;
  decline("there is no kernel for a cast from ", type_name(from), " to ", type_name(to));
}

std::vector<Ref> cast(Site& site) {
  const Ref& x = site.input(0);
  const DLDataType to = site.result_type;
  if (same_type(x.dtype, to)) return {x};
  if (!drops_high_word(x.dtype, to)) return {converted(site, converted(site, x, AK_F32), to)};
  Tensor low_words = x;
  low_words.dtype = to;
  for (int axis = 0; axis < x.rank; ++axis) low_words.strides[axis] *= 2;
  return {x.viewed_as(low_words)};
}

void takes_f32_or_i32(const Candidate& candidate) { candidate.require_inputs({AK_F32, AK_I32}); }

void check_where(const Candidate& candidate) {
  const DLDataType type = *candidate.input(1).type;
  if (type.bits < 32)
    decline("there is no kernel that chooses between elements of ", type_name(type));
}

}  // namespace

const Rules& elementwise_rules() {
  static const Rules rules{
      {"Add", 7, takes_f32_or_i32, [](Site& s) { return chain(s, nullptr); }},
      {"Sum", 8, takes_f32, [](Site& s) { return chain(s, nullptr); }},
      {"Sub", 7, takes_f32, [](Site& s) { return chain(s, "subtract"); }},
      {"Mul", 7, takes_f32, [](Site& s) { return chain(s, "multiply"); }},
      {"Div", 7, takes_f32, [](Site& s) { return chain(s, "divide"); }},
      {"Max", 6, takes_f32, [](Site& s) { return chain(s, "maximum"); }},
      {"Min", 6, takes_f32, [](Site& s) { return chain(s, "minimum"); }},
      {"Pow", 7, takes_f32_first, power},
      {"Neg", 6, takes_f32,
       [](Site& s) { return std::vector{binary(s, "multiply", s.input(0), known_scalar(-1))}; }},
      {"Reciprocal", 6, takes_f32,
       [](Site& s) { return std::vector{binary(s, "divide", known_scalar(1), s.input(0))}; }},
      {"Sqrt", 6, takes_f32, [](Site& s) { return unary(s, "sqrt"); }},
      {"Exp", 6, takes_f32, [](Site& s) { return unary(s, "exp"); }},
      {"Erf", 9, takes_f32, [](Site& s) { return unary(s, "erf"); }},
      {"Tanh", 6, takes_f32, [](Site& s) { return unary(s, "tanh"); }},
      {"Sigmoid", 6, takes_f32, [](Site& s) { return unary(s, "sigmoid"); }},
      {"Relu", 6, takes_f32, [](Site& s) { return unary(s, "clamp"); }},
      {"LeakyRelu", 6, takes_f32,
       [](Site& s) { return unary(s, "leaky_relu", s.node.get("alpha", 0.01F)); }},
      {"HardSigmoid", 6, takes_f32,
       [](Site& s) {
         return unary(s, "hard_sigmoid", s.node.get("alpha", 0.2F), s.node.get("beta", 0.5F));
       }},
      {"HardSwish", 14, takes_f32, [](Site& s) { return unary(s, "hard_swish"); }},
      {"Swish", 24, takes_f32,
       [](Site& s) { return unary(s, "swish", s.node.get("alpha", 1.0F)); }},
      {"Gelu", 20, takes_f32,
       [](Site& s) {
         return unary(s, s.node.text("approximate", "none") == "tanh" ? "gelu_tanh" : "gelu");
       }},
      {"Clip", 6, takes_f32, clip},
      {"Equal", 7, takes_f32_or_i32, [](Site& s) { return compared(s, "equal"); }},
      {"Less", 7, takes_f32_or_i32, [](Site& s) { return compared(s, "less"); }},
      {"LessOrEqual", 12, takes_f32_or_i32, [](Site& s) { return compared(s, "less_equal"); }},
      {"Greater", 7, takes_f32_or_i32, [](Site& s) { return compared(s, "greater"); }},
      {"GreaterOrEqual", 12, takes_f32_or_i32,
       [](Site& s) { return compared(s, "greater_equal"); }},
      {"Where", 9, check_where,
       [](Site& s) { return std::vector{s.build.call(ak_where_op(), s.inputs)}; }},
      {"Cast", 6, check_cast, cast}};
  return rules;
}

}  // namespace autokernel::graph
