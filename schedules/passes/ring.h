// A ring of slots in shared memory, and what the two kinds of asynchronous staging share.
#pragma once

#include <map>

#include "schedules/passes/async_staging.h"

namespace autokernel::schedules {

// Lowering puts all of a kernel's in one buffer.
struct SharedMemory {
  std::string name = "ring";
  int bytes = 0;
};

SharedMemory shared_memory_of(const Stmt& kernel);
Stmt with_shared_memory(const Stmt& kernel, const SharedMemory& memory);

Stmt without_barriers(const Stmt& statement);

// With no allocation of the buffer, and no store to it.
Stmt without_buffer(const Stmt& statement, const std::string& buffer);

class Ring {
 public:
  Ring(const AsyncStaging& staging, const ir::For* kernel);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  virtual ~Ring() = default;

  Stmt rewrite(const ir::For* kernel);

 protected:
  static constexpr const char* kPass = "stage_asynchronously";
  static constexpr int kVectorBytes = 16;
  static constexpr int kSwizzleBytes = 1024;  // The pattern repeats after this.

  // The loop, with its slots filled ahead of it.
  virtual Stmt pipelined(const ir::For* loop) = 0;

  // The kernel, with what its copies need from the host.
  virtual Stmt with_sources(Stmt kernel) const = 0;

  // The first index of an aligned access to one whole vector, or if `may_be_short` to a part of
  // one.
  template <class Op>
  static Expr vector_start(const Op* op, Halide::Type type, bool may_be_short = false) {
    const int bytes = type.bytes() * type.lanes();
    const auto* ramp = op->index.template as<ir::Ramp>();
    if (ramp == nullptr || !ir::is_const_one(ramp->stride) || !ir::is_const_one(op->predicate) ||
        (may_be_short ? kVectorBytes % bytes != 0 : bytes != kVectorBytes) ||
        op->alignment.modulus % type.lanes() != 0 || op->alignment.remainder % type.lanes() != 0) {
      stop(kPass, op->name + " is not accessed in aligned vectors of 16 bytes", op->index);
    }
    return ramp->base;
  }

  Expr address_of(const std::string& buffer, const Expr& index, Halide::Type type) const;
  Expr slot_of(const Expr& count) const;

  // The step without its copies, reading its slot.
  Stmt computing(const Stmt& step) const;

  // `work` as step number `count` from the loop's first.
  Stmt at_step(const ir::For* loop, const Expr& count, Stmt work) const;

  static Stmt steps(const ir::For* loop, const std::string& name, const Expr& extent,
                    const Stmt& body);

  struct Place {
    std::string func;
    int offset;
    int bytes;
  };

  const AsyncStaging& staging_;
  std::map<std::string, Place> places_;  // By buffer.
  int slot_bytes_ = 0;

 private:
  SharedMemory shared_;
};

// The ring that the copy engine fills.
Stmt with_bulk_copies(const AsyncStaging& staging, const ir::For* kernel);

}  // namespace autokernel::schedules
