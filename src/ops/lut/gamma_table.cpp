#include "autokernel/op.hpp"
#include "autokernel/ops.h"

using namespace autokernel;

ak_status ak_gamma_table(double gamma, const ak_tensor* table) {
  return guarded([&] {
    if (!std::isfinite(gamma) || gamma <= 0) {
      reject("gamma is ", gamma, "; expected a finite number above 0");
    }
    if (table == nullptr || table->struct_size < AK_SIZE_THROUGH(ak_tensor, strides) ||
        table->data == nullptr || !on_host(*table) || table->layout != AK_LAYOUT_STRIDED) {
      reject("the gamma table must be a host tensor with data");
    }
    require_type("the gamma table", *table, {AK_U8, AK_U16});
    const int64_t entries = int64_t{1} << table->dtype.bits;
    if (table->rank != 1 || table->shape[0] != entries || table->strides[0] != 1) {
      reject("the gamma table must be dense, of shape (", entries, ")");
    }
    const auto largest = static_cast<double>(entries - 1);
    for_each_index(*table, [&](const Index& index) {
      const double value = std::pow(static_cast<double>(index[0]) / largest, gamma) * largest;
      write_element(*table, index, std::trunc(std::clamp(value, 0.0, largest)));
    });
  });
}
