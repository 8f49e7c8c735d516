#include "runtime/core/tensor_checks.h"

#include "autokernel/axes.hpp"
#include "runtime/core/backend.h"

namespace autokernel::runtime {
namespace {

std::string place_text(DLDevice device) {
  if (device.device_type == kDLCPU) return "the host";
  const auto is_there = [&](const Backend& each) { return each.place == device.device_type; };
  if (const Backend* backend = find_backend(is_there))
    return concat(backend->name, " device ", device.device_id);
  return concat("a device of DLPack type ", device.device_type);
}

// In floating point, which cannot overflow here and is exact around the limit.
void check_size(const char* name, const ak_tensor& tensor) {
  double count = 1;
  double span = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const auto extent = static_cast<double>(std::max<int64_t>(tensor.shape[axis], 1));
    count *= extent;
    span += (extent - 1) * std::fabs(static_cast<double>(tensor.strides[axis]));
  }
  const double words = std::max(tensor.dtype.bits / 32, 1);
  count *= words;
  span *= words;
  if (count > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, name, " has shape ", shape_text(tensor), ", which is past the limit of ",
         AK_MAX_ELEMENTS, " elements");
  }
  if (span > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, name, " has strides that span ", span,
         " elements, which is past the limit of ", AK_MAX_ELEMENTS);
  }
}

}  // namespace

Tensor checked_tensor(const char* name, const ak_tensor* tensor) {
  Tensor result = completed(tensor, name, AK_SIZE_THROUGH(ak_tensor, strides));
  if (result.rank < 0 || result.rank > AK_MAX_RANK) {
    reject(name, " has rank ", result.rank, "; expected 0 to ", AK_MAX_RANK);
  }
  const int bits = result.dtype.bits;
  if (result.dtype.lanes != 1 || bits < 8 || (bits & (bits - 1)) != 0) {
    reject(name, " has type ", type_name(result.dtype), "; expected scalars of whole bytes");
  }
  const bool empty = is_empty(result);
  for (int axis = 0; axis < result.rank; ++axis) {
    if (result.shape[axis] < 0) {
      reject(name, " has shape ", shape_text(result), "; extents cannot be negative");
    }
    if (empty || result.shape[axis] == 1) result.strides[axis] = 0;
  }
  check_size(name, result);
  if (result.device.device_type == kDLCUDAHost) result.device = {kDLCPU, 0};
  if (result.device.device_type == kDLCUDAManaged) result.device.device_type = kDLCUDA;
  return result;
}

void check_place(const char* name, const ak_tensor& tensor, const Context& context) {
  const DLDevice place = context.place();
  if (on_host(tensor) || (tensor.device.device_type == place.device_type &&
                          tensor.device.device_id == place.device_id)) {
    return;
  }
  const std::string& reason = context.fallback_reason();
  reject(name, " is on ", place_text(tensor.device), ", and the context runs on ",
         place_text(place), reason.empty() ? "" : " because ", reason);
}

void check_writable(const char* name, const ak_tensor& tensor) {
  if (is_packed(tensor)) reject(name, " is packed weights, which cannot be written");
  if (is_empty(tensor)) return;
  int64_t inner_span = 1;
  for (const Axis& axis : merged_axes({&tensor}, tensor.rank)) {
    const int64_t stride = std::abs(axis.strides[0]);
    if (stride < inner_span) {
      reject(name, " has shape ", shape_text(tensor), " and strides ",
             shape_text(Shape(tensor.strides, tensor.strides + tensor.rank)),
             ", so its elements overlap or interleave");
    }
    inner_span += (axis.extent - 1) * stride;
  }
}

Reach::Reach(const ak_tensor& tensor) {
  if (is_empty(tensor)) return;
  const Span span = span_of(tensor);
  begin = span.low * element_bytes(tensor);
  end = (span.high + 1) * element_bytes(tensor);
}

void check_address_closely(const char* name, const ak_tensor& tensor, Reach reach,
                           ak_address address, const Context& context) {
  if (reach.empty()) return;
  if (address.data == nullptr) reject(name, " has a null data pointer");
  const DLDeviceType type = tensor.device.device_type;
  const uint64_t position = position_of(type, address);
  const int64_t bytes = element_bytes(tensor);
  if ((position & (bytes - 1)) != 0) {
    reject(name, " is not aligned to its elements of ", bytes, " bytes");
  }
  if (has_addresses(type)) return;
  if (position < static_cast<uint64_t>(-reach.begin)) reject(name, " starts before its buffer");
  // Kernels add the offset to their 32-bit indices.
  if (position / indexed_bytes(tensor) + reach.end / indexed_bytes(tensor) > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, name, " ends past the limit of ", AK_MAX_ELEMENTS,
         " elements from the start of its buffer");
  }
  context.device()->check_memory(name, address.data, position + reach.end);
}

}  // namespace autokernel::runtime
