// What every tensor from a caller must satisfy.
#pragma once

#include "autokernel/tensor.hpp"
#include "runtime/core/context.h"

namespace autokernel::runtime {

// Kernels count wider elements in 32-bit words.
inline int64_t indexed_bytes(const ak_tensor& tensor) {
  return std::min<int64_t>(element_bytes(tensor), 4);
}

// The layout of packed weights that are a plain copy on a device.
constexpr uint32_t kLayoutPackedCopy = 1;

inline bool is_packed(const ak_tensor& tensor) { return tensor.layout != AK_LAYOUT_STRIDED; }

// Checks type, rank, shape and size, and returns a copy in which axes that are never stepped
// along have stride 0.
Tensor checked_tensor(const char* name, const ak_tensor* tensor);

// The tensor is on the host or on the context's device.
void check_place(const char* name, const ak_tensor& tensor, const Context& context);

// No two elements of an output share an address.
void check_writable(const char* name, const ak_tensor& tensor);

// Where a tensor's bytes lie relative to its address.
struct Reach {
  int64_t begin = 0;
  int64_t end = 0;

  Reach() = default;
  explicit Reach(const ak_tensor& tensor);
  bool empty() const { return begin == end; }
};

// The part of check_address() for a tensor that fails its quick test.
void check_address_closely(const char* name, const ak_tensor& tensor, Reach reach,
                           ak_address address, const Context& context);

// The address is not null, is aligned to an element, and holds the tensor as far as we can tell.
inline void check_address(const char* name, const ak_tensor& tensor, Reach reach,
                          ak_address address, const Context& context) {
  const DLDeviceType type = tensor.device.device_type;
  if (!has_addresses(type) || address.data == nullptr ||
      (position_of(type, address) & (element_bytes(tensor) - 1)) != 0) {
    check_address_closely(name, tensor, reach, address, context);
  }
}

inline ak_address address_of(const ak_tensor& tensor) { return {tensor.data, tensor.byte_offset}; }

inline Tensor located_at(Tensor tensor, ak_address address) {
  tensor.data = address.data;
  tensor.byte_offset = address.byte_offset;
  return tensor;
}

}  // namespace autokernel::runtime
