// Planning for kernels of a fixed rank, which take a launch for each index of any further axes.
#pragma once

#include <functional>
#include <tuple>

#include "autokernel/builtins.h"
#include "autokernel/op.hpp"
#include "schedules/contract.h"

namespace autokernel::ops {

inline int64_t divide_up(int64_t value, int64_t by) { return (value + by - 1) / by; }

// For each tensor that the axes step through, in elements.
using Offsets = std::array<int64_t, AK_MAX_KERNEL_BUFFERS>;

// Calls `launch` with exactly `rank` axes: the first and the longest of the others.
void for_each_part(std::vector<Axis> axes, size_t rank,
                   const std::function<void(const std::vector<Axis>&, const Offsets&)>& launch);

// Calls `launch` for each matrix of tensors that differ only in their last extents. It gets a view
// of each: the last axis, and then the longest of the others.
void for_each_matrix(std::initializer_list<std::pair<int32_t, const ak_tensor*>> operands,
                     const std::function<void(const std::vector<View>&)>& launch);

// The first dimensions of operand `place`, as tensor `which` of the axes.
View view_of(int32_t place, const std::vector<Axis>& axes, const Offsets& offsets, size_t which);

double points_in(const std::vector<Axis>& axes);

// An operand as a kernel sees it. A 64-bit element is two words, of which a stream has one.
struct Stream {
  Stream(int32_t operand, const ak_tensor& whole, int64_t word = 0);

  int32_t place;
  Tensor tensor;
  int64_t offset;
};

// Has input `place` checked, on the host or by the op's "check" kernel of `types`. It comes before
// the op's own launches.
void require_indices(Planner& planner, int32_t place, const ak_tensor& indices, int64_t extent,
                     const char* types);

// How many launches a type's elements take.
inline int words_in(DLDataType type) { return type.bits == 64 ? 2 : 1; }

inline void require_wide_integers(const char* name, const ak_tensor& tensor) {
  require_type(name, tensor, {AK_I32, AK_I64, dtype_of<uint32_t>(), dtype_of<uint64_t>()});
}

// The kernel that moves elements of this type as bits. Refuses one that is too wide.
const char* bits_name(const char* name, const ak_tensor& tensor);

// Launches a kernel of generators/pointwise.h. The last stream is the output, and the others
// broadcast to it. `cost` is an element's, in additions.
void launch_pointwise(Planner& planner, Launch launch, std::vector<Stream> streams,
                      double cost = 1);

// Launches a kernel whose dimension 0 runs along `axis`. The streams have one shape.
void launch_along(Planner& planner, Launch launch, const std::vector<Stream>& streams, int axis,
                  const char* variant = "rows");

// The shape that these broadcast to.
Shape joint_shape(std::initializer_list<std::pair<const char*, const ak_tensor*>> operands);

// Rejects an operand that is not of `type`, or does not broadcast to `shape`.
Tensor addend_for(const char* name, const ak_tensor& operand, const Shape& shape,
                  DLDataType type = AK_F32);

// Counted from the front. The attribute may count from the end.
int axis_of(const ak_attribute& attribute, const ak_tensor& tensor);

// An integer attribute between `least` and 2^30.
int32_t count_of(const ak_attribute& attribute, int32_t least);

inline float number_of(const ak_attribute& attribute) {
  if (std::isnan(attribute.real)) reject(attribute.name, " is NaN; expected a number");
  return static_cast<float>(attribute.real);
}

template <size_t Count>
int choice_in(const ak_attribute& attribute, const std::array<const char*, Count>& names) {
  return std::apply([&](auto... each) { return choice_of(attribute, {each...}); }, names);
}

}  // namespace autokernel::ops
