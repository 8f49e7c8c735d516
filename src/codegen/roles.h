// The pipelines that one generator gives.
#pragma once

#include "schedules/default.h"
#include "src/codegen/instance.h"

namespace autokernel::codegen {

struct Scheduled {
  Halide::Pipeline pipeline;
  schedules::Choices choices;  // Null unless it has the default schedule.
};

// The pipeline for `ak.role`:
//   (none)     with its own schedule, or else `ak.autoscheduler`'s, or else the default one
//   general    with the default schedule, for any strides
//   reference  with no schedule, for any strides
//   shape      one that lists the extents that the generator asks of each buffer, in order
Scheduled pipeline_for(const Settings& settings, const Instance& instance,
                       const Halide::Target& target);

// The extent that the generator states for a dimension; undefined if it leaves it open.
Halide::Expr stated_extent(const Instance& instance, const Halide::Parameter& buffer, int axis);

// The extent that an autoscheduler plans for: the generator's estimate, or else ours.
int expected_extent(const Halide::Parameter& buffer, int axis);

}  // namespace autokernel::codegen
