#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"
#include "src/graph/plan/ops/quantized.h"
#include "src/graph/plan/ops/windows.h"

namespace autokernel::graph {
namespace {

// Binding may read these as numbers. They reach a device together, in its table.
constexpr size_t kMostSmallBytes = 64;

bool is_recurrent(const Node& node) {
  return node.op->is("lstm") || node.op->is("gru") || node.op->is("rnn");
}

class Packer {
 public:
  explicit Packer(Program& program)
      : graph_(program.graph), target_(program.target), links_(graph_) {}

  void pack(Node& node) {
    const int index = node.inputs[kWeights];
    std::optional<Array> weights;
    if (const Array* data = graph_.values[index].host_data()) weights = *data;
    const bool is_conv = node.op->is("conv");
    if (weights && is_conv && is_one_filter(node, Dims(*weights), target_)) return;
    if (weights && is_conv) static_cast<Tensor&>(*weights) = as_images(Ref(*weights, kAbsent));
    // Not a batch of matrices, and not a broadcast, which packing would multiply.
    if (!weights || weights->rank != (is_conv ? 4 : 2) || is_empty(*weights) || repeats(*weights))
      return;
    // conv has the kernels for bf16, and takes a matmul as a window of one pixel.
    const bool is_matmul = is_recurrent(node) || (!target_.multiplies_bf16() &&
                                                  (!is_conv || is_pointwise(node, Dims(*weights))));
    const std::vector<ak_attribute> attributes =
        is_matmul ? std::vector{int_attribute("allow_tf32", target_.options.allow_tf32)}
        : is_conv ? packing_attributes(node, Dims(*weights), target_)
                  : std::vector{int_attribute("allow_bf16", 1)};
    Shape key{index, is_matmul ? 1 : 0};
    for (const ak_attribute& attribute : attributes) key.push_back(attribute.integer);
    std::shared_ptr<const PackedWeights>& packed = packed_[key];
    if (!packed) {
      const bool is_alone = links_.only_reader(index) != kAbsent;
      const Array source = is_alone && !is_recurrent(node) ? with_scales(node, *weights) : *weights;
      Tensor view = source;
      if (is_conv && is_matmul)
        view = permuted(*restrided(source, {source.shape[0], source.shape[1]}), {1, 0});
      if (!is_conv && !is_matmul)
        view = *restrided(permuted(source, {1, 0}), {source.shape[1], source.shape[0], 1, 1});
      packed = std::make_shared<PackedWeights>(
          target_.context, is_matmul ? ak_gemm_op() : ak_conv_op(), view, attributes);
      if (is_alone && !graph_.values[index].is_known) graph_.values[index].data.reset();
    }
    node.packed = packed;
    if (!node.parts.empty()) node.parts[0].packed = packed;
  }

  void pack_quantized(Node& node) {
    // AMX's and i8mm's convolutions copy their input twice, and their matmuls once.
    const bool is_matmul = node.op->is("quantized conv") &&
                           (target_.has(AK_FEATURE_AMX) || target_.has(AK_FEATURE_I8MM)) &&
                           is_pointwise(node, graph_.values[node.inputs[kWeights]].shape);
    const ak_op* op = is_matmul ? ak_quantized_matmul_op() : kernel_op_of(node);
    Arguments arguments{std::vector<std::optional<Tensor>>(op->input_count), {}, {}};
    Shape key{static_cast<int64_t>(reinterpret_cast<intptr_t>(op))};
    std::vector<int> values;
    for (int i = 0; i < op->input_count; ++i) {
      if (!is_packable(node, i) || !node.has_input(i)) continue;
      values.push_back(node.inputs[i]);
      key.push_back(node.inputs[i]);
      const Array* data = graph_.values[node.inputs[i]].host_data();
      if (data == nullptr || is_empty(*data) || (i == kWeights && repeats(*data))) return;
      arguments.inputs[i] = *data;
    }
    if (Tensor& weights = *arguments.inputs[kWeights]; is_matmul)
      weights = permuted(*restrided(weights, {weights.shape[0], weights.shape[1]}), {1, 0});
    if (op == ak_quantized_matmul_op() && arguments.inputs[kWeights]->rank != 2) return;
    for (const ak_attribute& attribute : node.attributes) {
      const std::string_view name = attribute.name;
      if (is_matmul || (name != "groups" && name != "dilation_x" && name != "bits")) continue;
      arguments.attributes.push_back(attribute);
      key.push_back(attribute.integer);
    }
    std::shared_ptr<const PackedWeights>& packed = packed_[key];
    if (!packed) packed = std::make_shared<PackedWeights>(target_.context, op, arguments);
    node.packed = packed;
    if (!node.parts.empty()) node.parts[0].packed = packed;
    for (const int value : values) {
      if (links_.only_reader(value) != kAbsent && !graph_.values[value].is_known)
        graph_.values[value].data.reset();
    }
  }

 private:
  // The node then has none to apply.
  Array with_scales(Node& node, const Array& weights) const {
    if (!node.has_input(kScales) || !same_type(weights.dtype, AK_F32)) return weights;
    const Tensor scales = *graph_.values[node.inputs[kScales]].data;
    const Array result(AK_F32, Dims(weights));
    call(target_.host, ak_binary_op(),
         {{weights, weights.rank == 4 ? *restrided(scales, {scales.shape[0], 1, 1, 1}) : scales},
          {result},
          {string_attribute("function", "multiply")}});
    node.inputs[kScales] = kAbsent;
    if (!node.parts.empty()) node.parts[0].inputs[kScales] = kAbsent;
    return result;
  }

  Graph& graph_;
  const Target& target_;
  Links links_;
  std::map<Shape, std::shared_ptr<const PackedWeights>> packed_;
};

void mark_reads(const Node& node, std::vector<bool>& is_read) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.has_input(i) && !node.op->takes_list(i) && !(node.packed && is_packable(node, i)))
      is_read[node.inputs[i]] = true;
  }
  for (const Node& part : node.parts) mark_reads(part, is_read);
}

std::vector<bool> read_by_kernels(const Graph& graph) {
  std::vector<bool> is_read(graph.values.size());
  for (const Node& node : graph.nodes) mark_reads(node, is_read);
  for (const int value : graph.outputs) is_read[value] = true;
  return is_read;
}

// Without the gaps that a slice has.
Array own_copy(const Context& host, const Array& data) {
  if (static_cast<size_t>(span_bytes(data).shape[0]) <= dense_bytes(data))
    return Array::copy_of(data);
  const Array copy(data.dtype, Dims(data));
  host.copy(data, copy);
  return copy;
}

std::shared_ptr<const Tensor> uploaded(const Target& target, const Array& data) {
  struct Upload {
    DeviceTensor memory;
    Tensor view;
  };
  const auto upload =
      std::make_shared<Upload>(Upload{DeviceTensor(target.context, span_bytes(data)), {}});
  upload->view = relocated(data, upload->memory);
  return {upload, &upload->view};
}

}  // namespace

void pack_weights(Program& program) {
  if (program.target.options.leave_unpacked != 0) return;
  // Weights that have been transposed or sliced are then held only by their views.
  const std::vector<bool> is_read = read_by_kernels(program.graph);
  for (size_t index = 0; index < is_read.size(); ++index) {
    if (!is_read[index] && !program.graph.values[index].is_known)
      program.graph.values[index].data.reset();
  }
  Packer packer(program);
  for (Node& whole : program.graph.nodes) {
    Node& node = whole.op->is("conv of excited channels") ? whole.parts.back() : whole;
    if (has_weights(node) || is_recurrent(node))
      program.graph.naming(node.source, [&] { packer.pack(node); });
    if (has_quantized_weights(node))
      program.graph.naming(node.source, [&] { packer.pack_quantized(node); });
  }
}

void place_constants(Program& program) {
  Graph& graph = program.graph;
  const Target& target = program.target;
  const std::vector<bool> is_read = read_by_kernels(graph);
  for (size_t index = 0; index < graph.values.size(); ++index) {
    Value& value = graph.values[index];
    if (!value.data) continue;
    const bool is_small = dense_bytes(*value.data) <= kMostSmallBytes;
    const bool is_uploaded =
        is_read[index] && !target.on_cpu() && on_host(*value.data) && !is_small;
    const bool stays = value.is_known || (is_read[index] && !is_uploaded);
    const bool has_gaps =
        static_cast<size_t>(span_bytes(*value.data).shape[0]) > dense_bytes(*value.data);
    if ((stays && value.data->lifetime == AK_LENT) || (is_uploaded && has_gaps))
      value.data = std::make_shared<Array>(own_copy(target.host, *value.data));
    if (is_uploaded) value.placed = uploaded(target, *value.data);
    if (is_read[index] && (target.on_cpu() || !on_host(*value.data))) value.placed = value.data;
    if (!stays) value.data.reset();
  }
}

}  // namespace autokernel::graph
