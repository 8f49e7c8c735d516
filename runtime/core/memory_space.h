#pragma once

#include <mutex>
#include <optional>

#include "runtime/core/device.h"
#include "runtime/core/per_process.h"

namespace autokernel::runtime {

// Host memory or one device's, with a pool for temporaries so that repeated calls allocate nothing.
class Memory {
 public:
  // Aligned for any kernel.
  static constexpr size_t kAlignment = 256;

  // Gives its block back to the pool when it ends.
  class Lease {
   public:
    Lease(Memory& memory, size_t bytes);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    void* data() const { return data_; }

   private:
    Memory& memory_;
    void* data_ = nullptr;
  };

  struct Release {
    Memory* memory;
    void operator()(void* data) const { memory->release(data); }
  };
  using Owned = std::unique_ptr<void, Release>;

  // A null device is the host.
  Memory(Device* device, ak_backend backend, const Tracer& tracer,
         const std::optional<ak_allocator>& lent)
      : device_(device), backend_(backend), tracer_(tracer), lent_(lent) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  void* allocate(size_t bytes);
  void release(void* data) noexcept;

  // Null for 0 bytes.
  Owned own(size_t bytes) { return {bytes > 0 ? allocate(bytes) : nullptr, Release{this}}; }

  // A block that is never lent again, and lasts as long as this object.
  void* keep(size_t bytes);

 private:
  struct Block {
    Owned data;
    size_t bytes;
    bool lent;
  };
  struct Pool {
    std::mutex mutex;
    std::vector<Block> blocks;  // In order of size.
    std::vector<Owned> kept;
  };

  void* allocate_lent(size_t bytes) const;
  void* borrow(size_t bytes);
  void give_back(void* data);

  Device* device_;
  ak_backend backend_;
  Tracer tracer_;
  std::optional<ak_allocator> lent_;
  PerProcess<Pool> pool_;
};

inline size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace autokernel::runtime
