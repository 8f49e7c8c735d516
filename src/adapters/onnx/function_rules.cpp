// Elementwise functions that are formulas of others. Each runs as one program.
#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

using X = const Expression&;

// Beyond it, 1 is lost beside a square, which may overflow.
constexpr double kHuge = 1e8;

// e to the x overflows a little before this does.
Expression cosh_of(X x) {
  const Expression root = (x("abs") * 0.5)("exp");
  return root * 0.5 * root + 0.5 / (root * root);
}

Expression asinh_of(X x) {
  const Expression size = x("abs"), square = x * x;
  const Expression positive = where(size > kHuge, size("log") + M_LN2,
                                    (size + square / ((square + 1)("sqrt") + 1))("log1p"));
  return where(x < 0, positive("negate"), positive);
}

Expression acosh_of(X x) {
  const Expression excess = x - 1;
  return where(x > kHuge, x("log") + M_LN2, (excess + excess("sqrt") * (x + 1)("sqrt"))("log1p"));
}

Expression softplus_of(X x) {
  return x("maximum", {x.number(0)}) + x("abs")("negate")("exp")("log1p");
}
Expression elu_of(X x, X exponent, float alpha) {
  return where(x > 0, x, exponent("expm1") * alpha);
}

Expression selu(Site& site, X x) {
  return elu_of(x, x, site.node.get("alpha", 1.67326319F)) * site.node.get("gamma", 1.05070102F);
}

Expression celu(Site& site, X x) {
  const float alpha = site.node.get("alpha", 1.0F);
  return elu_of(x, x / alpha, alpha);
}

Expression shrink(Site& site, X x) {
  const float bias = site.node.get("bias", 0.0F), limit = site.node.get("lambd", 0.5F);
  return where(x < -limit, x + bias, where(x > limit, x - bias, x.number(0)));
}

Expression sign(Site& site, X x) {
  const DLDataType type = *site.input(0).type;
  if (is_real(type)) return where(x > 0, x.number(1), where(x < 0, x.number(-1), x));
  const Expression at_most_one = x("minimum", {x.integer(1, type)});
  return type.code == kDLInt ? at_most_one("maximum", {x.integer(-1, type)}) : at_most_one;
}

Expression is_inf(Site& site, X x) {
  // Nothing is equal to NaN.
  const auto is = [&](const char* flag, double value) {
    return x == (site.node.integer(flag, 1) != 0 ? value : NAN);
  };
  return is("detect_positive", HUGE_VAL)("or", {is("detect_negative", -HUGE_VAL)});
}

Expression mean(Site& site, X x) {
  Expression sum = x;
  for (size_t i = 1; i < site.node.inputs.size(); ++i) sum = sum + operand(site, i);
  return sum / static_cast<double>(site.node.inputs.size());
}

Rule plain(const char* op, int version, Expression (*of)(X)) {
  return {op, version, takes_f32, formula([of](Site&, X x) { return of(x); })};
}

}  // namespace

const Rules& function_rules() {
  static const Rules rules{
      plain("Tan", 7, [](X x) { return x("sin") / x("cos"); }),
      plain("Asin", 7, [](X x) { return (x / ((1 - x) * (1 + x))("sqrt"))("atan"); }),
      plain("Acos", 7, [](X x) { return ((1 - x) / (1 + x))("sqrt")("atan") * 2; }),
      plain("Sinh", 9,
            [](X x) {
              return where(x("abs") < 20, (x("expm1") - x("negate")("expm1")) * 0.5,
                           x("tanh") * cosh_of(x));
            }),
      plain("Cosh", 9, cosh_of),
      plain("Asinh", 9, asinh_of),
      plain("Acosh", 9, acosh_of),
      plain("Atanh", 9, [](X x) { return (x("log1p") - x("negate")("log1p")) * 0.5; }),
      plain("Softplus", 1, softplus_of),
      plain("Softsign", 1, [](X x) { return x / (x("abs") + 1); }),
      plain("Mish", 18, [](X x) { return x * softplus_of(x)("tanh"); }),
      {"Elu", 6, takes_f32,
       formula([](Site& s, X x) { return elu_of(x, x, s.node.get("alpha", 1.0F)); })},
      {"Selu", 6, takes_f32, formula(selu)},
      {"Celu", 12, takes_f32, formula(celu)},
      {"ThresholdedRelu", 10, takes_f32,
       formula([](Site& s, X x) { return where(x > s.node.get("alpha", 1.0F), x, x.number(0)); })},
      {"Shrink", 9, takes_f32, formula(shrink)},
      {"Sign", 9, takes_numbers, formula(sign)},
      {"IsInf", 10, takes_f32, formula(is_inf)},
      {"Mean", 8, takes_f32, formula(mean)}};
  return rules;
}

}  // namespace autokernel::onnx
