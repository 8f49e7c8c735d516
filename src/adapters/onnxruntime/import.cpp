#include "src/adapters/onnxruntime/import.h"

#include "autokernel/onnxruntime.h"
#include "src/adapters/onnxruntime/custom_ops.h"

namespace autokernel::onnx {
namespace {

std::array<std::pair<ONNXTensorElementDataType, DLDataType>, 13> all_types() {
  return {{{ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, AK_F32},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, AK_F16},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, AK_BF16},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, dtype_of<double>()},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, AK_BOOL},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, dtype_of<int8_t>()},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, dtype_of<int16_t>()},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, AK_I32},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, AK_I64},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, AK_U8},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, AK_U16},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, dtype_of<uint32_t>()},
           {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, dtype_of<uint64_t>()}}};
}

std::optional<DLDataType> byte_for_nibble(ONNXTensorElementDataType type) {
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4) return AK_I8;
  return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4 ? std::optional(AK_U8) : std::nullopt;
}

template <class T>
T single(const Ort::ConstOpAttr& attribute) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <class T>
std::vector<T> several(const Ort::ConstOpAttr& attribute) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

// Null for a kind that no rule reads.
std::optional<Attribute> attribute_from(const Ort::ConstOpAttr& attribute) {
  // It is an error to ask the type of a type, a sparse tensor or a list of graphs.
  OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
  if (!Ort::Status(Ort::GetApi().OpAttr_GetType(attribute, &type)).IsOK()) return std::nullopt;
  if (type == ORT_OP_ATTR_INT) return single<int64_t>(attribute);
  if (type == ORT_OP_ATTR_FLOAT) return single<float>(attribute);
  if (type == ORT_OP_ATTR_STRING) return single<std::string>(attribute);
  if (type == ORT_OP_ATTR_INTS) return several<int64_t>(attribute);
  if (type == ORT_OP_ATTR_FLOATS) return several<float>(attribute);
  if (type == ORT_OP_ATTR_STRINGS) return several<std::string>(attribute);
  if (type != ORT_OP_ATTR_TENSOR) return std::nullopt;
  Ort::Value tensor;
  Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
  const auto info = tensor.GetTensorTypeAndShapeInfo();
  const std::optional<DLDataType> element_type = type_from(info.GetElementType());
  if (!element_type || info.GetElementCount() != 1) return std::nullopt;
  Element element{*element_type, 0};
  std::memcpy(&element.bits, tensor.GetTensorRawData(), element.type.bits / 8);
  return element;
}

// -1 if an extent is open, or there are more than a tensor may have.
int64_t elements_in(const Shape& shape) {
  double count = 1;
  for (const int64_t extent : shape) count *= extent >= 0 ? static_cast<double>(extent) : NAN;
  return count <= AK_MAX_ELEMENTS ? static_cast<int64_t>(count) : -1;
}

class Importer {
 public:
  explicit Importer(Imported& result) : model_(result.model), infos_(result.values) {}

  std::vector<int> values_of(const std::vector<Ort::ConstValueInfo>& infos) {
    std::vector<int> indices;
    indices.reserve(infos.size());
    for (const Ort::ConstValueInfo& info : infos)
      indices.push_back(info != nullptr ? index_of(info) : kAbsent);
    return indices;
  }

  void add(const Ort::ConstNode& source, const std::vector<const ak_op*>& user_ops) {
    Node node{source.GetName(), source.GetOperatorType(), source.GetSinceVersion()};
    const std::string domain = source.GetDomain();
    const std::vector<const ak_op*> own = domain == AK_ORT_DOMAIN ? image_ops()
                                          : domain == AK_ORT_USER_DOMAIN
                                              ? user_ops
                                              : std::vector<const ak_op*>();
    for (const ak_op* op : own) {
      if (node.op == op->name) node.own = op;
    }
    if (!domain.empty()) node.op = domain + "::" + node.op;
    node.inputs = values_of(source.GetInputs());
    node.captured = values_of(source.GetImplicitInputs());
    node.outputs = values_of(source.GetOutputs());
    const bool computes = node.op != "Cast" || model_.values[node.inputs[0]].is_computed;
    for (const int value : node.outputs) {
      if (value != kAbsent) model_.values[value].is_computed = computes;
    }
    if (node.name.empty() && node.has_output(0)) node.name = model_.values[node.outputs[0]].name;
    for (const Ort::ConstOpAttr& attribute : source.GetAttributes()) {
      if (auto value = attribute_from(attribute))
        node.attributes.emplace(attribute.GetName(), std::move(*value));
    }
    model_.nodes.push_back(std::move(node));
  }

 private:
  int index_of(const Ort::ConstValueInfo& info) {
    const auto [entry, is_new] =
        indices_.emplace(info.GetName(), static_cast<int>(model_.values.size()));
    if (!is_new) return entry->second;
    Value value{entry->first};
    const OrtTypeInfo* raw = nullptr;
    const Ort::Status has_type(Ort::GetApi().GetValueInfoTypeInfo(info, &raw));
    if (const Ort::ConstTypeInfo type(raw);
        has_type.IsOK() && raw != nullptr && type.GetONNXType() == ONNX_TYPE_TENSOR) {
      const auto tensor = type.GetTensorTypeAndShapeInfo();
      value.type = type_from(tensor.GetElementType());
      value.holds_nibbles =
          info.IsConstantInitializer() && byte_for_nibble(tensor.GetElementType());
      if (value.holds_nibbles) value.type = byte_for_nibble(tensor.GetElementType());
      if (tensor.HasShape()) {
        value.shape = tensor.GetShape();
        value.rank = static_cast<int>(value.shape.size());
        value.elements = elements_in(value.shape);
      }
    }
    value.is_constant = info.IsConstantInitializer();
    infos_.push_back(info);
    model_.values.push_back(std::move(value));
    return entry->second;
  }

  Model& model_;
  std::vector<Ort::ConstValueInfo>& infos_;
  std::map<std::string, int> indices_;
};

}  // namespace

std::optional<DLDataType> type_from(ONNXTensorElementDataType type) {
  for (const auto& [theirs, ours] : all_types()) {
    if (theirs == type) return ours;
  }
  return std::nullopt;
}

ONNXTensorElementDataType onnx_type_of(DLDataType type) {
  for (const auto& [theirs, ours] : all_types()) {
    if (same_type(ours, type)) return theirs;
  }
  return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

Tensor tensor_from(const Ort::ConstValue& value) {
  const auto info = value.GetTensorTypeAndShapeInfo();
  return {value.GetTensorRawData(), type_from(info.GetElementType()).value(), info.GetShape()};
}

ONNXTensorElementDataType onnx_type_of(const Value& value) {
  if (!value.holds_nibbles) return onnx_type_of(value.type.value());
  return value.type->code == kDLInt ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4
                                    : ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4;
}

void add_nibbles(Graph& graph, const Value& value, const Ort::ConstValue& data) {
  const auto* pairs = static_cast<const uint8_t*>(data.GetTensorRawData());
  const auto info = data.GetTensorTypeAndShapeInfo();
  auto bytes = std::make_unique<std::vector<int8_t>>(info.GetElementCount());
  const int sign = value.type->code == kDLInt ? 8 : 0;
  for (size_t i = 0; i < bytes->size(); ++i)
    (*bytes)[i] = static_cast<int8_t>((((pairs[i / 2] >> (i % 2 * 4)) & 15) ^ sign) - sign);
  const Tensor view(bytes->data(), *value.type, info.GetShape());
  graph.lend(value.name, view, std::move(bytes));
}

Imported import_graph(const Ort::ConstGraph& source, const std::vector<const ak_op*>& user_ops,
                      const OrtNode* fused) {
  Imported result{{}, source.GetNodes(), {}};
  Importer importer(result);
  for (const Ort::ConstNode& node : result.nodes) importer.add(node, user_ops);
  if (fused != nullptr) {
    result.model.inputs = importer.values_of(Ort::ConstNode(fused).GetInputs());
    result.model.outputs = importer.values_of(Ort::ConstNode(fused).GetOutputs());
  }
  return result;
}

int opset_of(const Ort::ConstGraph& source) {
  for (const Ort::OperatorSet& set : source.GetOperatorSets()) {
    if (set.domain.empty()) return static_cast<int>(set.version);
  }
  return 0;
}

}  // namespace autokernel::onnx
