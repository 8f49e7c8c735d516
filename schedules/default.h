// A schedule for any pipeline: what an op gets where its generator has none.
#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

// Whether the pipeline has a schedule that runs on `target`'s kind of device.
bool has_schedule_for(const Halide::Pipeline& pipeline, const Halide::Target& target);

// Leaves the bare algorithm: no loop directive, placement or lowering pass.
void clear_schedule(Halide::Pipeline pipeline);

// Gives a buffer of its own to each Func that would be costly to compute again at each use, and
// returns those and the outputs. Their loops stay serial.
std::vector<Halide::Func> store_reused_funcs(const Halide::Pipeline& pipeline);

// A 0 leaves the choice to the schedule.
struct DefaultTuning {
  int vectors = 0;    // CPU: how many of the target's vectors one step computes.
  int tile_rows = 0;  // How many rows share a step, or a GPU's thread.
  int task_vectors = 256;
  int task_rows = 8;
  int tile_width = 64;  // GPU.
  int group_size = 0;

  // Where dimension 0's strides are left open, there is also a version for strides of 1.
  bool expects_dense = true;

  // The output may be an input, so no element is computed twice. Elementwise pipelines need not
  // say.
  bool runs_in_place = false;
};

// Says in words what a schedule chose, once the pipeline has been lowered.
using Choices = std::function<std::string()>;

// Recognises what the pipeline is made of, and gives each part the loops that suit it. It takes any
// extents and strides. An elementwise pipeline computes no element twice.
Choices schedule_by_default(const Halide::Pipeline& pipeline, const Halide::Target& target,
                            DefaultTuning tuning = {});

// The same for buffers with any strides, where the output may be the first of them.
void schedule_in_place(const Halide::Pipeline& pipeline, const Buffers& buffers,
                       const Halide::Target& target);

}  // namespace autokernel::schedules
