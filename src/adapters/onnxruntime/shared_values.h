#pragma once

#include "src/adapters/onnxruntime/stock_session.h"

namespace autokernel::onnx {

// Gives further owners of a value's memory. The API does that only for a session's bound outputs.
class ValueSharer {
 public:
  Ort::Value shared(const OrtValue* value);

 private:
  std::optional<StockSession> session_;
};

}  // namespace autokernel::onnx
