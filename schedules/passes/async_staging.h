#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// A tile that the copy engine writes out, while the block goes on.
struct BoxedOutput {
  // (element, row, panel), computed for the block in MemoryType::Register, of which each warp
  // stores 16 rows. The output is its element_for().
  std::string func{};
  std::string panel{};  // If given, its loop: each panel leaves while the next is worked out.

  // If given, an element_or_zero() of the same shape, which arrives in the same memory if
  // `has_addend`. A thread reads an element of it before it stores that one.
  std::string addend{};
  Expr has_addend{};

  int row_bytes = 128;  // Of a panel; or 64.
};

// How windows of `size` taps lie along one axis of an image.
struct WindowAxis {
  Expr size, stride, dilation, pad;
  Expr outputs;
};

// A buffer that is no matrix, as the copy engine reads it. Its axis 0 is dense.
struct BoxSource {
  int row_axis = 1;  // Or 3. The element's last two coordinates are along the other axes.

  // If given, along axes 1 and 2 of (channel, x, y, image). The element's coordinates are then
  // (channel, window, tap across, tap down), and the windows of all images are counted in turn.
  std::vector<WindowAxis> windows{};
};

struct AsyncStaging {
  // Funcs that a block computes for each step of the loop, in MemoryType::Register so that Halide
  // leaves them alone. Each is made of aligned 16-byte vectors that are copied from global memory,
  // or are a select() of that and zero, in which case nothing is read.
  std::vector<std::string> funcs;
  std::string loop;
  int slots = 3;

  // Vector i of each row of 128 bytes lies at i ^ (row % 8), so a column touches every bank.
  bool swizzled = false;

  // A step's reads are wgmma's, which go on during the next step.
  bool read_by_wgmma = false;

  // If given, Hopper's copy engine fills the ring, at the orders of a further warp group, which
  // runs ahead through all of the kernel's loops. Each Func is then an element_or_zero(), swizzled,
  // in boxes of this many rows that follow on along the rows. One that is computed outside the loop
  // has one slot.
  std::vector<int> box_rows{};
  int resident_blocks = 1;  // With the copy engine: how many share a multiprocessor's registers.
  BoxedOutput output{};

  // Without it: copies go through the first-level cache, for bytes that are soon read again.
  bool are_cached = false;

  // With the copy engine: Funcs of one box, whose rows past their buffer's last may hold anything.
  // The engine is slow to make zeros.
  std::vector<std::string> unpadded{};
  std::vector<BoxSource>
      sources{};  // With the copy engine: for each Func, unless all are matrices.
};

// For CUDA from sm_80. Keeps the Funcs in a ring of slots in shared memory, and fills it with
// cp.async some steps ahead of the one that computes. After the loop, the kernel's other shared
// memory may use the same bytes, unless the copy engine fills them. Stops the build if a store is
// not such a copy.
void stage_asynchronously(const Halide::Pipeline& pipeline, const AsyncStaging& staging);

// Schedules such a Func, of (element, row) or (element, row, panel), for a block of `threads`.
void copy_in_vectors(Halide::Func tile, const Halide::Var& thread, int threads, bool has_panels,
                     int row_bytes = 128);
void copy_in_boxes(Halide::Func tile, const Halide::Var& thread, bool has_panels);

// The element of `source`, a buffer of rank 4 with these first two extents, or 0 outside them.
Expr element_or_zero(const Halide::Func& source, const std::vector<Expr>& at, const Expr& width,
                     const Expr& height);

// The same for a BoxSource. `load` reads some element of its buffer, and is never compiled.
Expr element_at(const Expr& load, const std::vector<Expr>& at);

// `value`, for the output's element `at`, of rank 4.
Expr element_for(const Expr& value, const std::vector<Expr>& at);

// For a pass that runs before that one: the byte address of the Func's slot in the current step.
Expr slot_address(const std::string& func);

}  // namespace autokernel::schedules
