#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

// `merged` is (record, field, chunk, pair, row). One thread finds a chunk's `places`, in order.
void schedule_merge(const Halide::Pipeline& pipeline, Halide::Func merged, Halide::Func places,
                    const Halide::Target& target);

}  // namespace autokernel::schedules
