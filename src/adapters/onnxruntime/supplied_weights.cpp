#include "src/adapters/onnxruntime/supplied_weights.h"

namespace autokernel::onnx {

// No function lists them, but options refuse a second weight of one name.
std::vector<bool> supplied_weights(const Model& model, const Ort::SessionOptions& options) {
  float zero = 0;
  const Ort::Value probe = Ort::Value::CreateTensor(
      Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault), &zero, 1, nullptr, 0);
  const Ort::SessionOptions copy = options.Clone();
  std::vector<bool> supplied;
  supplied.reserve(model.values.size());
  for (const Value& value : model.values) {
    supplied.push_back(
        value.is_constant &&
        !Ort::Status(Ort::GetApi().AddInitializer(copy, value.name.c_str(), probe)).IsOK());
  }
  return supplied;
}

}  // namespace autokernel::onnx
