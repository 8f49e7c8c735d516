// Planning for ops that use schedules/elementwise.h.
#pragma once

#include "autokernel/op.hpp"

namespace autokernel::ops {

// At least two loops, in the order that suits the back end.
std::vector<Axis> in_loop_order(std::vector<Axis> axes, const Planner& planner);

// The same for merged_axes().
std::vector<Axis> elementwise_axes(std::initializer_list<const ak_tensor*> tensors,
                                   const Planner& planner);

// Launches the best variant for `axes`. `streamed` lists the tensors that are not tables.
void launch_elementwise(Planner& planner, Launch launch, const std::vector<Axis>& axes,
                        std::initializer_list<size_t> streamed, int64_t element_bytes);

// Shapes and strides that between them reach every variant and path.
std::vector<Tensor> elementwise_samples();

// `layout`'s shape and strides, with another type.
Tensor retyped(Tensor layout, DLDataType type);

}  // namespace autokernel::ops
