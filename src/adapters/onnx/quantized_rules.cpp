// ONNX's quantised ops, and ONNX Runtime's own. Most are a float op between dequantize and
// quantize, which the graph then runs in bytes.
#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {
namespace {

void require_bytes(const Candidate& candidate, std::initializer_list<size_t> inputs) {
  for (const size_t input : inputs) candidate.require_input(input, {AK_U8, AK_I8});
}

void require_cpu(const Candidate& candidate) {
  if (candidate.model.is_for_gpu) decline("only the CPU has a kernel for it");
}

// Those that the rule takes for one element, or for one for each column.
void require_vectors(const Candidate& candidate, std::initializer_list<size_t> inputs,
                     int64_t most = INT64_MAX) {
  for (const size_t input : inputs) {
    if (!candidate.node.has_input(input)) continue;
    const Value& value = candidate.input(input);
    if (value.rank < 0 || value.rank > 1 || (value.rank == 1 && most == 1 && value.elements != 1))
      decline("the scale or zero point ", value.name, " is not known to be ",
              most == 1 ? "one element" : "a vector");
  }
}

Attributes scaling_of(const Node& node) {
  return {int_attribute("axis", node.integer("axis", 1)),
          int_attribute("block", node.integer("block_size", 0))};
}

void check_quantize(const Candidate& candidate) {
  for (const size_t input : {0, 1}) candidate.require_input(input, {AK_F32});
  if (candidate.output(0).type->bits != 8) decline("it does not give bytes");
  if (candidate.node.integer("precision", 0) > 1) decline("it divides in less than f32");
}

void quantize(Site& site) {
  Attributes attributes = scaling_of(site.node);
  attributes.push_back(string_attribute("to", site.output(0).type->code == kDLInt ? "i8" : "u8"));
  site.give("quantize", site.inputs(), attributes);
}

void check_dequantize(const Candidate& candidate) {
  candidate.require_input(0, {AK_U8, AK_I8, AK_I32});
  candidate.require_input(1, {AK_F32});
}

// With no axes, so that the graph knows that it is one element.
std::string scalar(Site& site, size_t input) {
  return site.node.has_input(input) ? site.step("reshape", {site.in(input), site.graph.list({})})
                                    : "";
}

// Input `first`, by the two inputs after it. They have one element, or else lie along `axis`.
std::string real(Site& site, size_t first, std::optional<int64_t> axis = std::nullopt) {
  if (!axis)
    return site.step("dequantize",
                     {site.in(first), scalar(site, first + 1), scalar(site, first + 2)});
  return site.step("dequantize", {site.in(first), site.in(first + 1), site.in(first + 2)},
                   {int_attribute("axis", *axis)});
}

// By input `scale` and the one after it.
void give_bytes(Site& site, const std::string& value, size_t scale) {
  site.give("quantize", {value, scalar(site, scale), scalar(site, scale + 1)},
            {string_attribute("to", site.output(0).type->code == kDLInt ? "i8" : "u8")});
}

// An i32 bias is in the steps of the sums.
std::string real_bias(Site& site, size_t bias) {
  if (!site.node.has_input(bias)) return "";
  return site.step("dequantize",
                   {site.in(bias), site.step("multiply", {scalar(site, 1), site.in(4)})},
                   {int_attribute("axis", -1)});
}

void check_planes(const Candidate& candidate, size_t weights) {
  if (candidate.input(0).rank != 4 && candidate.input(weights).rank != 4)
    decline("it is not known to be 2-D");
  if (candidate.node.integer("channels_last", 0) != 0) decline("its channels are last");
  window_of(candidate.node);
}

void check_linear_matmul(const Candidate& candidate) {
  require_bytes(candidate, {0, 3});
  require_vectors(candidate, {1, 2}, 1);
  require_vectors(candidate, {4, 5});
  if (candidate.output(0).type->bits != 8 && !same_type(*candidate.output(0).type, AK_F32))
    decline("it does not give bytes");
}

void linear_gemm(Site& site) {
  const auto turned = [&](const std::string& value, const char* flag) {
    return site.node.integer(flag, 0) != 0 ? site.step("transpose", {value}) : value;
  };
  std::string sums = site.step(
      "matmul", {turned(real(site, 0), "transA"),
                 turned(real(site, 3, site.node.integer("transB", 0) != 0 ? 0 : 1), "transB")});
  if (site.node.has_input(6)) sums = site.step("add", {sums, real_bias(site, 6)});
  if (site.node.get("alpha", 1.0F) != 1)
    sums = site.step("multiply", {sums, site.number("alpha", 1)});
  site.node.has_input(7) ? give_bytes(site, sums, 7) : site.give("identity", {sums});
}

void check_gemm(const Candidate& candidate) {
  check_linear_matmul(candidate);
  require_vectors(candidate, {6});
  if (candidate.node.has_input(6) && candidate.input(6).elements == 1 &&
      candidate.input(4).elements != 1)
    decline("it has one bias for columns of different scales");
}

void check_integer(const Candidate& candidate, size_t input_zero) {
  require_vectors(candidate, {input_zero}, 1);
  require_vectors(candidate, {input_zero + 1});
}

// cast(sums) (input scale, weight scales) + bias, as exporters write it.
std::string scaled_sums(Site& site, Graph::Names factors, const std::string& input_scale,
                        size_t scales, size_t bias) {
  const std::string sums = site.step("cast", {site.step("integer_matmul", std::move(factors))});
  const std::string scaled =
      site.step("multiply", {sums, site.step("multiply", {input_scale, site.in(scales)})});
  return site.plus_input(scaled, bias);
}

void dynamic_matmul(Site& site) {
  Graph::Names parts(3);
  for (std::string& name : parts) name = site.graph.new_name(site.node.name);
  site.add({"dynamic_quantize", {site.in(0)}, parts});
  site.give("identity",
            {scaled_sums(site, {parts[0], site.in(1), parts[2], site.in(3)}, parts[1], 2, 4)});
}

void check_dynamic_matmul(const Candidate& candidate) { require_vectors(candidate, {2, 3}); }

void check_matmul_to_float(const Candidate& candidate) {
  check_integer(candidate, 4);
  require_vectors(candidate, {2}, 1);
  require_vectors(candidate, {3});
  if (!same_type(*candidate.output(0).type, AK_F32)) decline("it does not give f32");
}

void check_unary(const Candidate& candidate) {
  require_bytes(candidate, {0});
  if (candidate.node.integer("channels_last", 0) != 0) decline("its channels are last");
}

void check_average_pool(const Candidate& candidate) {
  check_unary(candidate);
  if (candidate.node.get("kernel_shape", Shape{}).size() != 2) decline("it is not known to be 2-D");
  window_of(candidate.node);
}

std::function<void(Site&)> of_pair(const char* op) {
  return [op](Site& site) { give_bytes(site, site.step(op, {real(site, 0), real(site, 3)}), 6); };
}

void linear_concat(Site& site) {
  Graph::Names parts;
  for (size_t first = 2; first < site.node.inputs.size(); first += 3)
    parts.push_back(real(site, first));
  give_bytes(site,
             site.step("concat", parts, {int_attribute("axis", site.node.integer("axis", 0))}), 0);
}

void linear_softmax(Site& site) {
  const Attributes attributes{
      int_attribute("axis", site.node.integer("axis", -1)),
      int_attribute("flatten", site.node.integer("opset", 13) < 13 ? 1 : 0)};
  give_bytes(site, site.step("softmax", {real(site, 0)}, attributes), 3);
}

}  // namespace

void check_quantized_projection(const Candidate& candidate) {
  check_integer(candidate, 6);
  require_vectors(candidate, {3}, 1);
  require_vectors(candidate, {4});
  if (!same_type(*candidate.output(0).type, AK_F32)) decline("it does not give f32");
}

std::string quantized_projection(Site& site) {
  return scaled_sums(site, {site.in(0), site.in(1), site.in(6), site.in(7)}, scalar(site, 3), 4, 2);
}

const Rules& quantized_rules() {
  const auto dequantize = [](Site& s) {
    s.give_as_declared("dequantize", s.inputs(), scaling_of(s.node), *s.input(1).type);
  };
  static const Rules rules{
      {"QuantizeLinear", 10, check_quantize, quantize},
      {"DequantizeLinear", 10, check_dequantize, dequantize},
      {"com.microsoft::QuantizeLinear", 1, check_quantize, quantize},
      {"com.microsoft::DequantizeLinear", 1, check_dequantize, dequantize},
      {"DynamicQuantizeLinear", 11, [](const Candidate&) {},
       [](Site& s) { s.add({"dynamic_quantize", s.inputs(), s.outputs()}); }},
      {"MatMulInteger", 10, [](const Candidate& c) { check_integer(c, 2); }, as("integer_matmul")},
      {"ConvInteger", 10,
       [](const Candidate& c) { require_cpu(c), check_integer(c, 2), check_planes(c, 1); },
       [](Site& s) { s.give("integer_conv", s.inputs(), filter_window_of(s.node)); }},
      {"QLinearMatMul", 10, check_linear_matmul,
       [](Site& s) { give_bytes(s, s.step("matmul", {real(s, 0), real(s, 3, -1)}), 6); }},
      {"QLinearConv", 10, [](const Candidate& c) { check_linear_matmul(c), check_planes(c, 3); },
       [](Site& s) {
         give_bytes(
             s,
             s.step("conv", {real(s, 0), real(s, 3, 0), real_bias(s, 8)}, filter_window_of(s.node)),
             6);
       }},
      {"com.microsoft::QGemm", 1, check_gemm, linear_gemm},
      {"com.microsoft::DynamicQuantizeMatMul", 1, check_dynamic_matmul, dynamic_matmul},
      {"com.microsoft::MatMulIntegerToFloat", 1, check_matmul_to_float,
       [](Site& s) {
         s.give("identity",
                {scaled_sums(s, {s.in(0), s.in(1), s.in(4), s.in(5)}, scalar(s, 2), 3, 6)});
       }},
      {"com.microsoft::QLinearAdd", 1, check_unary, of_pair("add")},
      {"com.microsoft::QLinearMul", 1, check_unary, of_pair("multiply")},
      {"com.microsoft::QLinearConcat", 1, [](const Candidate& c) { require_bytes(c, {2}); },
       linear_concat},
      {"com.microsoft::QLinearSigmoid", 1, check_unary,
       [](Site& s) { give_bytes(s, s.step("sigmoid", {real(s, 0)}), 3); }},
      {"com.microsoft::QLinearLeakyRelu", 1, check_unary,
       [](Site& s) {
         give_bytes(s, s.step("leaky_relu", {real(s, 0), s.number("alpha", 0.01F)}), 3);
       }},
      {"com.microsoft::QLinearSoftmax", 1, check_unary, linear_softmax},
      {"com.microsoft::QLinearAveragePool", 1, check_average_pool,
       [](Site& s) { give_bytes(s, s.step("pool", {real(s, 0)}, pooling_of(s.node)), 3); }},
      {"com.microsoft::QLinearGlobalAveragePool", 1, check_unary, [](Site& s) {
         give_bytes(s,
                    s.step("reduce", {real(s, 0)},
                           {string_attribute("function", "mean"), int_attribute("from_axis", 2)}),
                    3);
       }}};
  return rules;
}

}  // namespace autokernel::onnx
