#include "runtime/core/copy.h"

#include <numeric>

namespace autokernel::runtime {
namespace {

// The tensor's axes, from the smallest stride to the largest.
std::array<int, AK_MAX_RANK> memory_order(const ak_tensor& tensor) {
  std::array<int, AK_MAX_RANK> order{};
  for (int count = 0; count < tensor.rank; ++count) {
    const int axis = tensor.rank - 1 - count;
    int at = count;
    for (; at > 0 && std::abs(tensor.strides[order[at - 1]]) > std::abs(tensor.strides[axis]);
         --at) {
      order[at] = order[at - 1];
    }
    order[at] = axis;
  }
  return order;
}

// Splits a copy into runs that are contiguous on both sides, and visits each one's element offsets
// and length.
template <class Visit>
void for_each_run(const ak_tensor& source, const ak_tensor& destination, Visit&& visit) {
  int64_t run = 1;
  Index extents{};
  Index from{};
  Index to{};
  int rank = 0;
  const std::array<int, AK_MAX_RANK> order = memory_order(destination);
  for (int i = 0; i < destination.rank; ++i) {
    const int axis = order[i];
    if (destination.strides[axis] == 0) continue;
    if (source.strides[axis] == run && destination.strides[axis] == run) {
      run *= destination.shape[axis];
    } else {
      const int slot = AK_MAX_RANK - 1 - rank++;
      extents[slot] = destination.shape[axis];
      from[slot] = source.strides[axis];
      to[slot] = destination.strides[axis];
    }
  }
  const int first = AK_MAX_RANK - rank;
  for_each_index(extents.data() + first, rank, [&](const Index& index) {
    const auto offset = [&](const Index& strides) {
      return std::inner_product(strides.begin() + first, strides.end(), index.begin(), int64_t{0});
    };
    visit(offset(from), offset(to), run);
  });
}

void copy_on_host(const ak_tensor& source, const ak_tensor& destination) {
  for_each_run(source, destination, [&](int64_t from, int64_t to, int64_t count) {
    std::memcpy(element_address(destination, to), element_address(source, from),
                count * element_bytes(source));
  });
}

bool is_one_run(const ak_tensor& a, const ak_tensor& b) {
  const Tensor compact = compacted(a);
  return std::equal(a.strides, a.strides + a.rank, compact.strides) &&
         std::equal(b.strides, b.strides + b.rank, compact.strides);
}

ak_address device_address(const ak_tensor& tensor, int64_t offset) {
  return {tensor.data, tensor.byte_offset + offset * element_bytes(tensor)};
}

Tensor on_the_host(Tensor tensor, void* data, uint64_t byte_offset) {
  tensor.device = {kDLCPU, 0};
  return located_at(tensor, {data, byte_offset});
}

void upload_runs(Context& context, const ak_tensor& source, const ak_tensor& destination) {
  context.tracer().record(AK_EVENT_UPLOAD, context.info().backend, [&](ak_event& event) {
    for_each_run(source, destination, [&](int64_t from, int64_t to, int64_t count) {
      const size_t bytes = count * element_bytes(source);
      context.device()->upload(element_address(source, from), device_address(destination, to),
                               bytes);
      event.bytes += bytes;
    });
  });
}

void upload(Context& context, const ak_tensor& source, const ak_tensor& destination) {
  if (is_one_run(source, destination)) return upload_runs(context, source, destination);
  const Tensor compact = compacted(destination);
  const Memory::Lease buffer(context.host_memory(), bytes_of(compact));
  const Tensor gathered = on_the_host(compact, buffer.data(), 0);
  copy_on_host(source, gathered);
  upload_runs(context, gathered, destination);
}

// Reads from the source's first element to its last, gaps included.
void download_span(Context& context, const ak_tensor& source, void* destination) {
  context.tracer().record(AK_EVENT_DOWNLOAD, context.info().backend, [&](ak_event& event) {
    event.bytes = bytes_of(source);
    context.device()->download(device_address(source, span_of(source).low), destination,
                               event.bytes);
  });
}

}  // namespace

Tensor compacted(const ak_tensor& tensor) {
  Tensor result = tensor;
  int64_t stride = 1;
  const std::array<int, AK_MAX_RANK> order = memory_order(tensor);
  for (int i = 0; i < tensor.rank; ++i) {
    const int axis = order[i];
    if (tensor.strides[axis] == 0) continue;
    result.strides[axis] = stride;
    stride *= tensor.shape[axis];
  }
  return result;
}

void copy_tensor(Context& context, const ak_tensor& source, const ak_tensor& destination) {
  if (is_empty(source)) return;
  if (!on_host(source) || !on_host(destination)) context.forbid_capture("a copy");
  if (on_host(source)) {
    return on_host(destination) ? copy_on_host(source, destination)
                                : upload(context, source, destination);
  }
  if (on_host(destination) && is_one_run(source, destination)) {
    return download_span(context, source, element_address(destination));
  }
  const Memory::Lease buffer(context.host_memory(), bytes_of(source));
  download_span(context, source, buffer.data());
  copy_tensor(context, on_the_host(source, buffer.data(), -Reach(source).begin), destination);
}

}  // namespace autokernel::runtime
