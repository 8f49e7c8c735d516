#include "src/adapters/onnxruntime/stock_session.h"

#include "src/adapters/onnxruntime/import.h"

namespace autokernel::onnx {
namespace {

std::vector<std::string> names_of(const Model& model, const std::vector<int>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const int value : values) names.push_back(value != kAbsent ? model.values[value].name : "");
  return names;
}

std::vector<const char*> c_strings(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

// With no shapes, so that any are taken.
std::vector<Ort::ValueInfo> described(const Model& model, const std::vector<int>& values) {
  std::vector<Ort::ValueInfo> infos;
  for (const int index : values) {
    const Value& value = model.values[index];
    OrtTensorTypeAndShapeInfo* raw = nullptr;
    Ort::ThrowOnError(Ort::GetApi().CreateTensorTypeAndShapeInfo(&raw));
    const Ort::TensorTypeAndShapeInfo tensor(raw);
    Ort::ThrowOnError(Ort::GetApi().SetTensorElementType(raw, onnx_type_of(value)));
    infos.emplace_back(value.name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
  }
  return infos;
}

Ort::OpAttr stock_attribute(const char* name, const Attribute& value) {
  if (const auto* integer = std::get_if<int64_t>(&value))
    return {name, integer, 1, ORT_OP_ATTR_INT};
  if (const auto* real = std::get_if<float>(&value)) return {name, real, 1, ORT_OP_ATTR_FLOAT};
  if (const auto* text = std::get_if<std::string>(&value))
    return {name, text->data(), static_cast<int>(text->size()), ORT_OP_ATTR_STRING};
  if (const auto* reals = std::get_if<std::vector<float>>(&value))
    return {name, reals->data(), static_cast<int>(reals->size()), ORT_OP_ATTR_FLOATS};
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value))
    return {name, static_cast<const void*>(c_strings(*texts).data()),
            static_cast<int>(texts->size()), ORT_OP_ATTR_STRINGS};
  const auto& list = std::get<Shape>(value);
  return {name, list.data(), static_cast<int>(list.size()), ORT_OP_ATTR_INTS};
}

void add_stock_node(Ort::Graph& stock, const Model& model, const Node& node) {
  const size_t colons = node.op.find("::");
  const std::string domain = colons != std::string::npos ? node.op.substr(0, colons) : "";
  std::string op = node.op.substr(domain.empty() ? 0 : colons + 2);
  std::vector<std::string> inputs = names_of(model, node.inputs);
  const std::vector<std::string> outputs = names_of(model, node.outputs);
  std::vector<Ort::OpAttr> attributes;
  for (const auto& [name, value] : node.attributes) {
    const auto* filler = std::get_if<Element>(&value);
    if (filler == nullptr) {
      attributes.push_back(stock_attribute(name.c_str(), value));
      continue;
    }
    // The API cannot make ConstantOfShape's tensor attribute.
    op = "Expand";
    inputs.insert(inputs.begin(), outputs[0] + ".autokernel_filler");
    Ort::Value scalar = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), nullptr, 0,
                                                 onnx_type_of(filler->type));
    std::memcpy(scalar.GetTensorMutableRawData(), &filler->bits, filler->type.bits / 8);
    stock.AddInitializer(inputs[0], scalar, false);
  }
  Ort::Node added(op, domain, "", inputs, outputs, attributes);
  stock.AddNode(added);
}

}  // namespace

StockSession::StockSession(const Model& model, int opset, int threads)
    : input_names_(names_of(model, model.inputs)), output_names_(names_of(model, model.outputs)) {
  Ort::Graph stock;
  std::vector<Ort::ValueInfo> inputs = described(model, model.inputs);
  std::vector<Ort::ValueInfo> outputs = described(model, model.outputs);
  stock.SetInputs(inputs);
  stock.SetOutputs(outputs);
  for (const Node& node : model.nodes) add_stock_node(stock, model, node);
  Ort::Model whole({{"", opset}, {"com.microsoft", 1}});
  whole.AddGraph(stock);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(threads).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  session_ = Ort::Session(environment_, whole, options);
}

std::vector<Ort::Value> StockSession::run(const std::vector<const OrtValue*>& inputs) const {
  std::vector<OrtValue*> raw(output_names_.size());
  std::vector<Ort::Value> outputs;
  outputs.reserve(raw.size());
  Ort::ThrowOnError(Ort::GetApi().Run(session_, nullptr, c_strings(input_names_).data(),
                                      inputs.data(), inputs.size(), c_strings(output_names_).data(),
                                      raw.size(), raw.data()));
  for (OrtValue* each : raw) outputs.emplace_back(each);
  return outputs;
}

}  // namespace autokernel::onnx
