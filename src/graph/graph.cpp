#include "src/graph/graph.h"

#include "src/graph/views.h"

namespace autokernel::graph {

Array::Array(DLDataType type, const Shape& extents) : Tensor(nullptr, type, extents) {
  static constexpr std::align_val_t kCacheLine{64};
  memory.reset(new (kCacheLine) char[dense_bytes(*this)],
               [](char* bytes) { operator delete[](bytes, kCacheLine); });
  data = memory.get();
}

Array Array::copy_of(const Tensor& dense) {
  Array result(dense.dtype, shape_of(dense));
  if (!is_empty(dense)) std::memcpy(result.data, element_address(dense), dense_bytes(dense));
  return result;
}

Array Array::borrowing(const Tensor& dense) {
  if (is_empty(dense)) return copy_of(dense);
  Array result(dense.dtype, {});
  static_cast<Tensor&>(result) = dense;
  result.memory.reset(element_address(dense), [](char*) {});
  return result;
}

}  // namespace autokernel::graph
