#include "src/adapters/ggml/round_trip.h"

#include <ggml-cpp.h>

#include <list>
#include <map>

#include "src/adapters/ggml/buffers.h"

namespace autokernel::ggml {
namespace {

class HostCopies {
 public:
  // Tensors that are the same bytes on the device share them here too.
  ggml_tensor* of(const ggml_tensor& tensor) {
    const size_t size = ggml_nbytes(&tensor);
    const auto [entry, is_new] = bytes_.try_emplace({tensor.data, size}, size);
    if (is_new) ggml_backend_tensor_get(&tensor, entry->second.data(), 0, size);
    ggml_tensor& copy = tensors_.emplace_back(tensor);
    copy.data = entry->second.data();
    copy.buffer = nullptr, copy.view_src = nullptr, copy.view_offs = 0;
    return &copy;
  }

 private:
  std::map<std::pair<void*, size_t>, std::vector<char>> bytes_;
  std::list<ggml_tensor> tensors_;
};

}  // namespace

bool lies_on(ggml_backend_dev_t device, const ggml_tensor& tensor) {
  const ggml_backend_buffer* buffer = whole_of(tensor).buffer;
  return buffer != nullptr && buffer->buft->device == device;
}

bool lies_with_its_sources_on(ggml_backend_dev_t device, const ggml_tensor& node) {
  return lies_on(device, node) &&
         std::all_of(node.src, std::end(node.src), [&](const ggml_tensor* source) {
           return source == nullptr || lies_on(device, *source);
         });
}

void run_by_round_trip(const ggml_tensor& node) {
  HostCopies copies;
  ggml_tensor* result = copies.of(node);
  for (ggml_tensor*& source : result->src) {
    if (source != nullptr) source = copies.of(*source);
  }
  const ggml_context_ptr context(ggml_init({ggml_graph_overhead_custom(1, false), nullptr, true}));
  ggml_cgraph* graph = ggml_new_graph_custom(context.get(), 1, false);
  ggml_graph_add_node(graph, result);
  const ggml_backend_ptr cpu(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
  if (!cpu || ggml_backend_graph_compute(cpu.get(), graph) != GGML_STATUS_SUCCESS)
    fail(AK_UNSUPPORTED, "ggml's CPU did not run node \"", node.name, "\"");
  ggml_tensor destination = node;
  ggml_backend_tensor_set(&destination, result->data, 0, ggml_nbytes(&node));
}

}  // namespace autokernel::ggml
