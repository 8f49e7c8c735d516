#include "src/graph/ir/array.h"

namespace autokernel::graph {

Array::Array(DLDataType type, const Dims& extents, const Order& order)
    : Tensor(laid_out(type, extents, order)) {
  static constexpr std::align_val_t kCacheLine{64};
  memory.reset(new (kCacheLine) char[dense_bytes(*this)],
               [](char* bytes) { operator delete[](bytes, kCacheLine); });
  data = memory.get();
}

Array Array::copy_of(const Tensor& tensor) {
  const Tensor bytes = span_bytes(tensor);
  const Array copy(AK_U8, Dims(bytes));
  if (!is_empty(bytes)) std::memcpy(copy.data, element_address(bytes), bytes.shape[0]);
  return {relocated(tensor, copy), copy.memory};
}

Array Array::of_integers(const Shape& values, const Dims& extents, DLDataType type) {
  Array result(type, extents);
  char* next = result.memory.get();
  // On a little-endian machine, a narrower integer is the first bytes of a wider one.
  for (const int64_t value : values)
    next = std::copy_n(reinterpret_cast<const char*>(&value), element_bytes(result), next);
  return result;
}

Shape integers_in(const Tensor& tensor) {
  Shape values;
  values.reserve(element_count(tensor));
  for_each_index(tensor, [&](const Index& index) {
    // Not by way of a double, which cannot hold them all.
    int64_t value = 0;
    if (tensor.dtype.bits == 64) {
      std::memcpy(&value, element_address(tensor, offset_of(tensor, index)), sizeof value);
    } else {
      value = static_cast<int64_t>(read_element(tensor, index));
    }
    values.push_back(value);
  });
  return values;
}

std::optional<float> number_in(const Tensor& tensor) {
  if (element_count(tensor) != 1) return std::nullopt;
  return static_cast<float>(read_element(tensor, {}));
}

bool same_elements(const Tensor& a, const Tensor& b) {
  if (!same_shape(a, b) || !std::equal(a.strides, a.strides + a.rank, b.strides)) return false;
  const Tensor bytes = span_bytes(a);
  return is_empty(a) ||
         std::memcmp(element_address(bytes), element_address(span_bytes(b)), bytes.shape[0]) == 0;
}

}  // namespace autokernel::graph
