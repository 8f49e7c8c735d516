// ONNX Runtime's C++ layer, as a library that it loads must use it.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include "autokernel/error.hpp"

namespace autokernel::onnx {

// The whole body of a function that ONNX Runtime calls.
template <class Body>
OrtStatus* status_of(Body&& body) noexcept {
  char message[AK_MESSAGE_SIZE];
  const ak_status status = capture(message, body);
  if (status == AK_OK) return nullptr;
  return Ort::GetApi().CreateStatus(status == AK_INVALID_ARGUMENT ? ORT_INVALID_ARGUMENT : ORT_FAIL,
                                    message);
}

}  // namespace autokernel::onnx
