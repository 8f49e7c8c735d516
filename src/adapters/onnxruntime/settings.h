#pragma once

#include "autokernel/handles.hpp"
#include "autokernel/onnxruntime.h"
#include "src/adapters/onnxruntime/ort.h"

namespace autokernel::onnx {

// A session's options for this provider.
struct Settings {
  explicit Settings(const OrtSessionOptions* options);

  ak_backend backend = AK_BACKEND_CPU;
  std::string device;
  int32_t threads = 0;
  bool fallback = true;
  bool profile = false;
  bool decline_slow = true;
  bool saves_model = false;
  bool allow_tf32 = false;
  bool allow_f16 = false;  // For convolutions.
  bool allow_bf16 = false;
  bool allow_winograd = true;
  bool may_spin = true;  // The session's own option for its threads.
  void* stream = nullptr;
  std::vector<const ak_op*> user_ops;
  ak_node_callback on_event = nullptr;
  void* user = nullptr;
};

}  // namespace autokernel::onnx
