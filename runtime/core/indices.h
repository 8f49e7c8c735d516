// Indices that come from data, and so can be past their axis.
#pragma once

#include <atomic>
#include <mutex>

#include "autokernel/tensor.hpp"
#include "runtime/core/device.h"

namespace autokernel::runtime {

// An input whose elements must be from -extent to extent - 1.
struct IndexRange {
  int32_t operand;
  int64_t extent;
};

// Rejects a host tensor with an index outside its range.
void check_indices(const char* name, const ak_tensor& indices, int64_t extent);

// Where a device's kernels describe a bad index, for the next wait to report.
class IndexFault {
 public:
  explicit IndexFault(Device* device) : device_(device) {}
  IndexFault(const IndexFault&) = delete;
  IndexFault& operator=(const IndexFault&) = delete;
  ~IndexFault();

  // The first call allocates it.
  void* memory();

  // After a check has been enqueued. One that was captured may run at any later time.
  void expect(bool captured) {
    is_expected_ = true;
    if (captured) is_in_a_graph_ = true;
  }

  // Waits for the checks, if there were any, and throws once for what they found.
  void report();

 private:
  Device* const device_;
  std::mutex mutex_;
  void* memory_ = nullptr;
  std::atomic<bool> is_expected_{false};
  std::atomic<bool> is_in_a_graph_{false};
};

}  // namespace autokernel::runtime
