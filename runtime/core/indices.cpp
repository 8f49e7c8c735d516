#include "runtime/core/indices.h"

namespace autokernel::runtime {
namespace {

// As AK_VIEW_INDEX_FAULT lays it out, on a little-endian device.
struct FaultRecord {
  int32_t is_set = 0;
  int32_t extent = 0;
  int64_t index = 0;
};

[[noreturn]] void reject_index(const char* where, int64_t index, int64_t extent) {
  reject("in ", where, ", an index is ", index, "; expected ", -extent, " to ", extent - 1);
}

template <class Integer>
void check_rows(const char* name, const ak_tensor& indices, int64_t extent) {
  const int outer = std::max(indices.rank - 1, 0);
  const int64_t count = indices.rank > 0 ? indices.shape[outer] : 1;
  const int64_t stride = indices.rank > 0 ? indices.strides[outer] : 0;
  for_each_index(indices.shape, outer, [&](const Index& at) {
    const auto* row =
        reinterpret_cast<const Integer*>(element_address(indices, offset_of(indices, at)));
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = row[i * stride];
      if (index < -extent || index >= extent) reject_index(name, index, extent);
    }
  });
}

}  // namespace

void check_indices(const char* name, const ak_tensor& indices, int64_t extent) {
  if (is_empty(indices)) return;
  (indices.dtype.bits == 64 ? check_rows<int64_t> : check_rows<int32_t>)(name, indices, extent);
}

IndexFault::~IndexFault() {
  if (memory_ != nullptr) device_->release(memory_);
}

void* IndexFault::memory() {
  const std::lock_guard lock(mutex_);
  if (memory_ != nullptr) return memory_;
  const auto release = [this](void* memory) { device_->release(memory); };
  std::unique_ptr<void, decltype(release)> fresh(device_->allocate(sizeof(FaultRecord)), release);
  const FaultRecord clear;
  device_->upload_aside(&clear, {fresh.get(), 0}, sizeof clear);
  return memory_ = fresh.release();
}

void IndexFault::report() {
  if (!is_expected_ && !is_in_a_graph_) return;
  const std::lock_guard lock(mutex_);
  is_expected_ = false;
  FaultRecord record;
  device_->download({memory_, 0}, &record, sizeof record);
  if (record.is_set == 0) return;
  const FaultRecord clear;
  device_->upload(&clear, {memory_, 0}, sizeof clear);
  reject_index("a call on the device", record.index, record.extent);
}

}  // namespace autokernel::runtime
