// The plug-in's two kinds of memory.
#pragma once

#include "src/adapters/ggml/host.h"

namespace autokernel::ggml {

// Tensors as ggml lays them out, which its own CPU back end can use too.
ggml_backend_buffer_type_t plain_buffer_type();

// Quantised matrices, packed as they are written.
ggml_backend_buffer_type_t packed_buffer_type();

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

// A quantised matrix as gguf_matmul takes it.
Tensor weights_of(const ggml_tensor& matrix);

// It changes whenever weights_of() might.
uint64_t weights_generation();

}  // namespace autokernel::ggml
