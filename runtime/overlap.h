#pragma once

#include "tensor_checks.h"

namespace autokernel::runtime {

enum class Overlap { kNone, kIdentical, kPartial };

// Whether two tensors share a byte. Views that only interleave, such as two channels of one image,
// do not. A question too hard to settle quickly is answered with kPartial.
Overlap find_overlap(const ak_tensor& a, Reach a_reach, ak_address a_address, const ak_tensor& b,
                     Reach b_reach, ak_address b_address);

}  // namespace autokernel::runtime
