// Reductions, and running ones.
#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

Attributes axes_of_reduction(const Node& node) {
  return {
      int_attribute("from_axis", node.integer("noop_with_empty_axes", 0) != 0 ? AK_MAX_RANK : 0),
      int_attribute("keep_axes", node.integer("keepdims", 1))};
}

Expression reduced_by(Site& site, const Expression& x, const char* function,
                      bool keeps_axes = false) {
  Attributes attributes = axes_of_reduction(site.node);
  if (keeps_axes) attributes.back().integer = 1;
  attributes.push_back(string_attribute("function", function));
  return x("reduce", {{site, site.list(1, "axes")}}, attributes);
}

// Kernels reduce no bools or narrow integers. What no elements give must become the type's limit.
std::function<void(Site&)> extreme(const char* function) {
  return formula([function](Site& site, const Expression& x) {
    const DLDataType type = *site.input(0).type;
    const int value_bits = type.code == kDLInt    ? type.bits - 1
                           : type.code == kDLUInt ? type.bits
                                                  : 1;
    const Expression lowest = x.integer(type.code == kDLInt ? -(1 << value_bits) : 0, AK_I32);
    const Expression highest = x.integer((1 << value_bits) - 1, AK_I32);
    return reduced_by(site, x.as(AK_I32), function)("maximum", {lowest})("minimum", {highest})
        .as(type);
  });
}

std::function<void(Site&)> reduce(const char* function) {
  return [function](Site& site) {
    Attributes attributes = axes_of_reduction(site.node);
    attributes.push_back(string_attribute("function", function));
    site.give("reduce", {site.in(0), site.list(1, "axes")}, attributes);
  };
}

void takes_words_first(const Candidate& candidate) {
  candidate.require_input(0, {AK_F32, AK_I32, AK_I64, dtype_of<uint32_t>(), dtype_of<uint64_t>()});
}

void check_extreme(const Candidate& candidate) {
  candidate.require_input(0, {AK_BOOL, AK_I8, AK_U8, dtype_of<int16_t>(), AK_U16});
}

void integer_sum(Site& site) {
  site.give("integer_sum", {site.in(0), site.list(1, "axes")}, axes_of_reduction(site.node));
}

// The host sums it before the kernels run, which suits a mask that is fed.
void check_mask_sum(const Candidate& candidate) {
  candidate.require_input(0, {AK_I64, AK_I32});
  candidate.require_rank(0, 0, 2);
  if (candidate.input(0).is_computed) decline("it sums integers that another node gives");
}

Expression log_sum_exp(Site& site, const Expression& x) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Expression peak =
      reduced_by(site, x, "max", true)("clamp", {x.number(-kLargest), x.number(kLargest)});
  return reduced_by(site, (x - peak)("exp"), "sum")("log") + reduced_by(site, peak, "max");
}

std::function<void(Site&)> over_pixels(const char* function) {
  return [function](Site& site) {
    site.give("reduce", site.inputs(),
              {string_attribute("function", function), int_attribute("from_axis", 2)});
  };
}

Expression global_lp_pool(Site& site, const Expression& x) {
  const auto p = static_cast<double>(site.node.integer("p", 2));
  return x("abs")("power", {x.number(p)})("reduce", {}, {int_attribute("from_axis", 2)})(
      "power", {x.number(1 / p)});
}

std::function<void(Site&)> running(const char* function) {
  return [function](Site& site) {
    site.give("scan", site.inputs(),
              {string_attribute("function", function),
               int_attribute("exclusive", site.node.integer("exclusive", 0)),
               int_attribute("reverse", site.node.integer("reverse", 0))});
  };
}

}  // namespace

const Rules& reduction_rules() {
  static const Rules rules{
      {"ReduceSum", 1, takes_f32_first, reduce("sum"), 0b10},
      {"ReduceSum", 1, check_mask_sum, integer_sum, 0b11},
      {"ReduceSum", 1, takes_words_first, reduce("sum"), 0b10},
      {"ReduceProd", 1, takes_words_first, reduce("product"), 0b10},
      {"ReduceMean", 1, takes_f32_first, reduce("mean"), 0b10},
      {"ReduceMax", 1, takes_words_first, reduce("max"), 0b10},
      {"ReduceMax", 1, check_extreme, extreme("max"), 0b10},
      {"ReduceMin", 1, takes_words_first, reduce("min"), 0b10},
      {"ReduceMin", 1, check_extreme, extreme("min"), 0b10},
      {"ReduceL1", 1, takes_words_first,
       formula([](Site& s, const auto& x) { return reduced_by(s, x("abs"), "sum"); }), 0b10},
      {"ReduceSumSquare", 1, takes_words_first,
       formula([](Site& s, const auto& x) { return reduced_by(s, x * x, "sum"); }), 0b10},
      {"ReduceL2", 1, takes_f32_first,
       formula([](Site& s, const auto& x) { return reduced_by(s, x * x, "sum")("sqrt"); }), 0b10},
      {"ReduceLogSum", 1, takes_f32_first,
       formula([](Site& s, const auto& x) { return reduced_by(s, x, "sum")("log"); }), 0b10},
      {"ReduceLogSumExp", 1, takes_f32_first, formula(log_sum_exp), 0b10},
      {"GlobalAveragePool", 1, takes_f32, over_pixels("mean")},
      {"GlobalMaxPool", 1, takes_f32, over_pixels("max")},
      {"GlobalLpPool", 2, takes_f32, formula(global_lp_pool)},
      {"CumSum", 11, takes_words_first, running("sum"), 0b10},
      {"CumProd", 26, takes_words_first, running("product"), 0b10}};
  return rules;
}

}  // namespace autokernel::onnx
