// ggml cannot move a node that writes into another tensor, such as a cache, to a second device, and
// may give a GPU one whose result lies on the host. ggml's CPU then runs it on copies.
#pragma once

#include "src/adapters/ggml/host.h"

namespace autokernel::ggml {

bool lies_on(ggml_backend_dev_t device, const ggml_tensor& tensor);
bool lies_with_its_sources_on(ggml_backend_dev_t device, const ggml_tensor& node);

void run_by_round_trip(const ggml_tensor& node);

}  // namespace autokernel::ggml
