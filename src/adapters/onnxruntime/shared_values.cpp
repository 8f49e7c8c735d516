#include "src/adapters/onnxruntime/shared_values.h"

namespace autokernel::onnx {

Ort::Value ValueSharer::shared(const OrtValue* value) {
  if (!session_) {
    constexpr int kOpset = 14;
    const Model identity{
        {{"x", AK_F32}, {"y", AK_F32}}, {{"", "Identity", kOpset, nullptr, {0}, {1}}}, {0}, {1}};
    session_.emplace(identity, kOpset, 1);
  }
  Ort::IoBinding binding = session_->binding();
  Ort::ThrowOnError(Ort::GetApi().BindOutput(binding, "y", value));
  return std::move(binding.GetOutputValues()[0]);
}

}  // namespace autokernel::onnx
