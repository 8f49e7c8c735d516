// The plug-in's two kinds of memory.
#pragma once

#include "src/adapters/ggml/devices.h"

namespace autokernel::ggml {

void define_buffer_types(Device& device);

// gguf_matmul's name for a type; null if it has none.
const char* encoding_of(ggml_type type);

// The tensor whose memory this is: itself, unless it is a view.
inline const ggml_tensor& whole_of(const ggml_tensor& tensor) {
  return *(tensor.view_src != nullptr ? tensor.view_src : &tensor);
}

// Whether a quantised matrix, padded to whole panels, is within the limit of elements.
bool fits_when_packed(const ggml_tensor& matrix);

// Whether the tensor's bytes are not ggml's, or will not be.
bool is_packed(const ggml_tensor& tensor);

// A view at the tensor's address, as kernels take it.
Tensor located(const ggml_tensor& tensor, const Tensor& view);

// A quantised matrix as gguf_matmul takes it.
Tensor weights_of(const ggml_tensor& matrix);

// It changes whenever weights_of() might.
uint64_t weights_generation();

}  // namespace autokernel::ggml
