// How boxes pass from the copy engine to the warps that read them. Each slot has two barriers in
// shared memory: one counts its bytes as they land, and the other the warps that have finished
// with it.
#pragma once

#include <optional>

#include "schedules/passes/async_staging.h"
#include "schedules/passes/boxes.h"

namespace autokernel::schedules {

constexpr int kBarrierBytes = 8;

// One staged Func's ring. Each role counts its own way round it.
struct Channel : Boxes {
  using Boxes::Boxes;

  Expr slot() const { return load_registers(func + ".place", Halide::Int(32), 0); }
  Expr slot_before() const { return select(slot() == 0, slots, slot()) - 1; }
  Stmt advance() const;
  Stmt counting(const Stmt& role) const;
  Stmt if_wanted(const Stmt& work) const;

  // The host works these out for a channel with a `last_map`.
  Expr height() const { return variable_of(func + ".height"); }
  Expr last_rows() const { return variable_of(func + ".last_rows"); }

  Stmt initialise(int producers, int warps) const;

  // The producer's.
  Stmt fill() const;

  // A consumer's.
  Stmt wait_until_landed() const;
  Stmt release(const Expr& at, const Expr& lane) const;

  int slots = 1, start = 0, barriers = 0;
  size_t map = 0;                 // The number of its tensor map.
  bool borrows_barriers = false;  // From the first channel, whose slots are read with its own.
  // If its rows need no padding, the map whose boxes have only the buffer's last ones.
  std::optional<size_t> last_map;
  Expr when;                        // Defined for an addend alone.
  std::vector<WindowAxis> windows;  // As in BoxSource.

 private:
  Stmt fetch(size_t with, int box) const;

  Expr round() const { return load_registers(func + ".place", Halide::Int(32), 1); }
  Expr landed(const Expr& at) const { return barriers + at * kBarrierBytes; }
  Expr freed(const Expr& at) const { return landed(at + slots); }
};

std::string map_name(size_t map);

// `instruction` may name `map`, and `box`, which is at `address` in shared memory. Its $1 to $4 are
// the coordinates, and any others follow.
Stmt move_box(size_t map, const std::string& instruction, const Expr& address,
              std::vector<Expr> arguments);

// In a launch that has started early, this comes before any access to global memory.
Stmt wait_for_earlier_kernels();

// The loops of `body`, with nothing in them but the channels' copies.
Stmt producer_of(const Stmt& body, const std::vector<Channel>& channels, const std::string& loop);

}  // namespace autokernel::schedules
