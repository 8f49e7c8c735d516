#pragma once

#include "runtime/core/tensor_checks.h"

namespace autokernel::runtime {

enum class Overlap { kNone, kIdentical, kPartial };

// For tensors whose first and last bytes interleave.
Overlap find_overlap_within_reach(const ak_tensor& a, Reach a_reach, uint64_t a_position,
                                  const ak_tensor& b, Reach b_reach, uint64_t b_position);

// Whether two tensors share a byte. Views that only interleave, such as two channels of one image,
// do not. A question too hard to settle quickly is answered with kPartial.
inline Overlap find_overlap(const ak_tensor& a, Reach a_reach, ak_address a_address,
                            const ak_tensor& b, Reach b_reach, ak_address b_address) {
  const DLDeviceType type = a.device.device_type;
  const uint64_t a_position = position_of(type, a_address);
  const uint64_t b_position = position_of(type, b_address);
  if (a_position + a_reach.end <= b_position + b_reach.begin ||
      b_position + b_reach.end <= a_position + a_reach.begin || type != b.device.device_type ||
      a_reach.empty() || b_reach.empty() ||
      (!has_addresses(type) && a_address.data != b_address.data)) {
    return Overlap::kNone;
  }
  return find_overlap_within_reach(a, a_reach, a_position, b, b_reach, b_position);
}

}  // namespace autokernel::runtime
