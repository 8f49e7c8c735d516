#include "memory_space.h"

#include <algorithm>
#include <cstdlib>

namespace autokernel::runtime {

Memory::Lease::Lease(Memory& memory, size_t bytes) : memory_(memory) {
  if (bytes > 0) data_ = memory.borrow(bytes);
}

Memory::Lease::~Lease() {
  if (data_ != nullptr) memory_.give_back(data_);
}

Memory::~Memory() {
  for (const Block& block : pool_) release(block.data);
}

void* Memory::allocate(size_t bytes) {
  void* data = nullptr;
  tracer_.record(AK_EVENT_ALLOCATE, backend_, [&](ak_event& event) {
    event.bytes = bytes;
    if (device_ != nullptr) {
      data = device_->allocate(bytes);
    } else if (posix_memalign(&data, kAlignment, bytes) != 0) {
      fail(AK_OUT_OF_MEMORY, "no host memory is left for ", bytes, " bytes");
    }
  });
  return data;
}

void Memory::release(void* data) noexcept {
  if (device_ != nullptr) {
    device_->release(data);
  } else {
    std::free(data);
  }
}

void* Memory::borrow(size_t bytes) {
  const std::lock_guard lock(mutex_);
  // The pool is in order of size, so this is the tightest fit.
  const auto fit = std::find_if(pool_.begin(), pool_.end(), [bytes](const Block& block) {
    return !block.lent && block.bytes >= bytes;
  });
  if (fit != pool_.end()) {
    fit->lent = true;
    return fit->data;
  }
  // Replacing an outgrown block keeps the pool at as many blocks as were ever lent at once.
  const auto outgrown =
      std::find_if(pool_.begin(), pool_.end(), [](const Block& block) { return !block.lent; });
  if (outgrown != pool_.end()) {
    release(outgrown->data);
    pool_.erase(outgrown);
  }
  pool_.reserve(pool_.size() + 1);
  const auto larger = std::find_if(pool_.begin(), pool_.end(),
                                   [bytes](const Block& block) { return block.bytes > bytes; });
  return pool_.insert(larger, {allocate(bytes), bytes, true})->data;
}

void Memory::give_back(void* data) {
  const std::lock_guard lock(mutex_);
  for (Block& block : pool_) {
    if (block.data == data) block.lent = false;
  }
}

}  // namespace autokernel::runtime
