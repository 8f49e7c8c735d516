// ggml's nodes as calls of our ops.
#pragma once

#include "src/adapters/ggml/host.h"

namespace autokernel::ggml {

struct Call {
  const ak_op* op;
  Arguments arguments;
};

// Whether the node only names memory.
bool is_free(const ggml_tensor& node);

// Empty if we have no op for it. A rotary's tables are left for the caller to add.
std::optional<Call> call_for(const ggml_tensor& node);

// The same, but also empty if the node is better left to ggml.
std::optional<Call> claimed_call_for(const ggml_tensor& node);

// Has `node`'s call do the work of its only reader too, if the result would be the same.
bool absorb(Call& call, const ggml_tensor& node, const ggml_tensor& reader);

}  // namespace autokernel::ggml
