// Matmuls and convolutions whose factors were both bytes, and what their kernels can take over.
#include "schedules/contract.h"
#include "src/graph/passes/rewriter.h"
#include "src/graph/plan/ops/quantized.h"

namespace autokernel::graph {
namespace {

std::optional<Array> copy_of(const Array* data) {
  return data != nullptr ? std::optional(*data) : std::nullopt;
}

bool is_all_zeros(const Array& data) {
  const Shape elements = integers_in(data);
  return std::all_of(elements.begin(), elements.end(), [](int64_t each) { return each == 0; });
}

// The columns or filters of a node whose weights are constant.
class OutputChannels {
 public:
  OutputChannels(Rewriter& rewriter, const Node& lead)
      : rewriter_(rewriter),
        lead_(lead),
        is_conv_(lead.op->is("quantized conv")),
        weights_(rewriter[lead.inputs[kWeights]].shape) {}

  bool are_known() const {
    const Array* weights = rewriter_.constant(lead_.inputs[kWeights]);
    if (weights == nullptr || is_empty(*weights)) return false;
    return is_block_matmul(lead_) || ((is_conv_ || weights->rank == 2) &&
                                      weights_.count() / count() <= contract::kDeepestIntegerSum);
  }

  int64_t count() const { return weights_[is_conv_ || is_block_matmul(lead_) ? 0 : 1]; }

  // As a vector, if it broadcasts to the result and varies only along the channels.
  std::optional<Array> vector_of(const Array* data, bool may_be_one) const {
    const int rank = std::max(rewriter_[lead_.outputs[0]].rank, 1), later = is_conv_ ? 2 : 0;
    if (data == nullptr || data->rank > rank) return std::nullopt;
    const int64_t elements = element_count(*data);
    const bool runs_along =
        data->rank > later && data->shape[data->rank - 1 - later] == count() && elements == count();
    if (!runs_along && !(may_be_one && elements == 1)) return std::nullopt;
    return Array(*restrided(*data, {elements}), data->memory, data->lifetime);
  }

  // The bias that `value` is, in whole steps of the sums if it has been quantised to those.
  int bias_from(int value, bool is_vector) const {
    const auto as_bias = [&](const Array* data) -> std::optional<Array> {
      return is_vector && data != nullptr && Dims(*data) == Dims{count()} ? copy_of(data)
             : is_vector                                                  ? std::nullopt
                                                                          : vector_of(data, false);
    };
    std::optional<Array> bias = as_bias(rewriter_.constant(value));
    if (const Node* scaled = rewriter_.writer(value, "dequantize")) {
      std::vector<std::optional<Array>> inputs;
      for (const int input : scaled->inputs) {
        inputs.push_back(copy_of(rewriter_.constant(input)));
        if (input != kAbsent && !inputs.back()) return kAbsent;
      }
      if (!as_bias(&*inputs[0])) return kAbsent;
      const Array real = rewriter_.evaluate(*scaled, inputs);
      bias = as_bias(is_in_steps(*scaled) ? &*inputs[0] : &real);
    }
    return bias ? rewriter_.add_constant(*bias) : kAbsent;
  }

 private:
  bool is_in_steps(const Node& scaled) const {
    if (is_block_matmul(lead_) || !same_type(rewriter_[scaled.inputs[0]].type, AK_I32) ||
        scaled.integer("block") != 0 ||
        (scaled.has_input(2) && !is_all_zeros(*rewriter_.constant(scaled.inputs[2]))))
      return false;
    const std::optional<float> input = number_in(rewriter_.graph, lead_.inputs[kInputScale]);
    const Array *weights = rewriter_.constant(lead_.inputs[kWeightScales]),
                &own = *rewriter_.constant(scaled.inputs[1]);
    if (!input || weights == nullptr) return false;
    const auto at = [](const Array& scales, int64_t i) {
      return read_element(scales, {element_count(scales) == 1 ? 0 : i});
    };
    for (int64_t i = 0; i < count(); ++i) {
      const double step = *input * at(*weights, i);
      if (std::fabs(at(own, i) - step) > 0x1p-22 * std::fabs(step)) return false;
    }
    return true;
  }

  Rewriter& rewriter_;
  const Node& lead_;
  bool is_conv_;
  Dims weights_;
};

// A node that could take over its one reader, and has only its scales so far.
const Node* open_lead(Rewriter& rewriter, int value, DLDataType type) {
  const Node* lead = rewriter.writer_for_one(value);
  const bool is_open = lead != nullptr && has_quantized_weights(*lead) &&
                       same_type(rewriter[value].type, type) &&
                       OutputChannels(rewriter, *lead).are_known();
  return is_open ? lead : nullptr;
}

Node with_all_inputs(Node node) {
  node.inputs.resize(residual_of(node), kAbsent);
  return node;
}

// Zero points of weights cost a second pass.
void drop_zero_points(Rewriter& rewriter, Node& node) {
  const Array* zeros = rewriter.constant(node.inputs[kWeightZeros]);
  if (zeros != nullptr && zeros->rank <= 1 && is_all_zeros(*zeros) &&
      (element_count(*zeros) == 1 ||
       element_count(*zeros) == OutputChannels(rewriter, node).count()))
    node.inputs[kWeightZeros] = kAbsent;
}

// cast(sums) * scale, or * (input scale * weight scales).
bool take_scales(Rewriter& rewriter, int real, int scale) {
  const Node* cast = rewriter.writer_for_one(real, "cast");
  const Node* lead = cast != nullptr && same_type(rewriter[real].type, AK_F32)
                         ? open_lead(rewriter, cast->inputs[0], AK_I32)
                         : nullptr;
  if (lead == nullptr) return false;
  Node whole = with_all_inputs(*lead);
  const auto take = [&](int factor) {
    const std::optional<Array> vector =
        OutputChannels(rewriter, *lead).vector_of(rewriter.constant(factor), true);
    int& slot =
        whole.inputs[vector && !whole.has_input(kWeightScales) ? kWeightScales : kInputScale];
    if (slot != kAbsent ||
        (&slot == &whole.inputs[kInputScale] && !rewriter.has_one_element(factor)))
      return false;
    slot = vector ? rewriter.add_constant(*vector) : factor;
    return true;
  };
  const Node* product = rewriter.writer(scale, "multiply");
  if (!(product != nullptr ? take(product->inputs[0]) && take(product->inputs[1]) : take(scale)))
    return false;
  set_attribute(whole, string_attribute("to", "f32"));
  drop_zero_points(rewriter, whole);
  rewriter.note_fused(*cast, whole);
  return rewriter.replace_with(std::move(whole));
}

bool take_bias(Rewriter& rewriter, int sums, int addend) {
  const Node* lead = open_lead(rewriter, sums, AK_F32);
  if (lead == nullptr || lead->has_input(residual_of(*lead) - 1)) return false;
  Node whole = with_all_inputs(*lead);
  whole.inputs.back() = OutputChannels(rewriter, *lead).bias_from(addend, false);
  return whole.inputs.back() != kAbsent && rewriter.replace_with(std::move(whole));
}

bool take_quantize(Rewriter& rewriter, const Node& node) {
  const std::optional<Steps> steps = rewriter.steps_of(node);
  const Node* clamp = rewriter.writer_for_one(node.inputs[0]);
  const std::optional<Activation> bounds = clamp_of(rewriter.graph, clamp);
  const Node* lead = open_lead(rewriter, (bounds ? *clamp : node).inputs[0], AK_F32);
  if (!steps || lead == nullptr || is_block_matmul(*lead)) return false;
  Node whole = *lead;
  set_attribute(
      whole, string_attribute("to", rewriter[node.outputs[0]].type.code == kDLInt ? "i8" : "u8"));
  steps->give_to(whole, "output");
  if (bounds) {
    whole.activation = *bounds;
    rewriter.note_fused(*clamp, whole);
  }
  return rewriter.replace_with(std::move(whole));
}

}  // namespace

bool transpose_quantized_constant(Rewriter& rewriter, const Node& node) {
  const Node* scaled =
      node.op->is("transpose") ? rewriter.writer(node.inputs[0], "dequantize") : nullptr;
  if (scaled == nullptr || rewriter[scaled->inputs[0]].rank != 2 ||
      (node.has_input(1) && rewriter[node.inputs[1]].list != Dims{1, 0}) ||
      scaled->integer("axis") < -2 || scaled->integer("axis") > 1)
    return false;
  Node turned = *scaled;
  for (int& input : turned.inputs) {
    const Array* data = rewriter.constant(input);
    if (input != kAbsent && data == nullptr) return false;
    if (data != nullptr && data->rank == 2)
      input = rewriter.add_constant({permuted(*data, {1, 0}), data->memory, data->lifetime});
  }
  set_attribute(turned, int_attribute("axis", 1 - axis_in(scaled->integer("axis"), 2)));
  return rewriter.replace_with(std::move(turned));
}

bool multiply_bytes(Rewriter& rewriter, const Node& node) {
  const bool is_conv = node.op->is("conv");
  if (is_conv ? rewriter[node.outputs[0]].rank != 4 : !node.op->is("matmul")) return false;
  const Node *input = rewriter.writer(node.inputs[kData], "dequantize"),
             *weights = rewriter.writer(node.inputs[kWeights], "dequantize");
  if (input == nullptr || weights == nullptr || rewriter[input->inputs[0]].type.bits != 8 ||
      rewriter[weights->inputs[0]].type.bits != 8)
    return false;
  const auto zero_of = [](const Node* scaled) {
    return scaled->has_input(2) ? scaled->inputs[2] : kAbsent;
  };
  Node whole = node_of(is_conv ? "quantized conv" : "quantized matmul",
                       {input->inputs[0], weights->inputs[0], input->inputs[1], zero_of(input),
                        weights->inputs[1], zero_of(weights), kAbsent},
                       node.outputs, node.source);
  const OutputChannels channels(rewriter, whole);
  if (!channels.are_known()) return false;
  const int64_t axis = weights->integer("axis");
  const bool is_by_channel = weights->integer("block") == 0 &&
                             (is_conv ? axis == 0 || axis == -4 : axis == 1 || axis == -1);
  for (const size_t place : {kInputScale, kInputZero, kWeightScales, kWeightZeros}) {
    if (!whole.has_input(place) || rewriter.has_one_element(whole.inputs[place])) continue;
    const Value& given = rewriter[whole.inputs[place]];
    // Anything else is left to dequantize, which refuses what is malformed.
    if (place < kWeightScales || !is_by_channel || given.role == Value::kResult ||
        given.shape != Dims{channels.count()} ||
        rewriter[whole.inputs[kWeightScales]].shape != given.shape)
      return false;
  }
  if (node.has_input(kBias)) {
    const int constant = channels.bias_from(node.inputs[kBias], true);
    whole.inputs[kQuantizedBias] = constant != kAbsent ? constant : node.inputs[kBias];
  }
  for (const ak_attribute& attribute : node.attributes) set_attribute(whole, attribute);
  drop_zero_points(rewriter, whole);
  return rewriter.replace_with(std::move(whole));
}

bool absorb_into_quantized(Rewriter& rewriter, const Node& node) {
  if (node.op->is("quantize")) return take_quantize(rewriter, node);
  const auto take = node.op->is("multiply") ? take_scales
                    : node.op->is("add")    ? take_bias
                                            : nullptr;
  return take != nullptr && (take(rewriter, node.inputs[0], node.inputs[1]) ||
                             take(rewriter, node.inputs[1], node.inputs[0]));
}

}  // namespace autokernel::graph
