#include "runtime/core/memory_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/core/backend.h"

namespace autokernel::runtime {
namespace {

// Kernels stream through large blocks, and with small pages they wait for the page tables.
void* allocate_on_host(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  void* data = nullptr;
  if (posix_memalign(&data, bytes >= kHugePage ? kHugePage : Memory::kAlignment, bytes) != 0)
    fail(AK_OUT_OF_MEMORY, "no host memory is left for ", bytes, " bytes");
#ifdef MADV_HUGEPAGE
  if (bytes >= kHugePage) madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return data;
}

}  // namespace

Memory::Lease::Lease(Memory& memory, size_t bytes) : memory_(memory) {
  if (bytes > 0) data_ = memory.borrow(bytes);
}

Memory::Lease::~Lease() {
  if (data_ != nullptr) memory_.give_back(data_);
}

void* Memory::allocate_lent(size_t bytes) const {
  void* data = lent_->allocate(lent_->user, bytes, kAlignment);
  if (data == nullptr) fail(AK_OUT_OF_MEMORY, "the lent allocator refused ", bytes, " bytes");
  if (has_addresses(backend_of(backend_).place) &&
      reinterpret_cast<uintptr_t>(data) % kAlignment != 0) {
    lent_->release(lent_->user, data);
    reject("the lent allocator returned memory that is not aligned to ", kAlignment, " bytes");
  }
  return data;
}

void* Memory::allocate(size_t bytes) {
  void* data = nullptr;
  tracer_.record(AK_EVENT_ALLOCATE, backend_, [&](ak_event& event) {
    event.bytes = bytes;
    if (lent_) {
      data = allocate_lent(bytes);
    } else if (device_ != nullptr) {
      data = device_->allocate(bytes);
    } else {
      data = allocate_on_host(bytes);
    }
  });
  return data;
}

void Memory::release(void* data) noexcept {
  if (lent_) {
    // Its owner may hand it to another queue at once.
    std::array<char, AK_MESSAGE_SIZE> ignored;
    if (device_ != nullptr) capture(ignored.data(), [&] { device_->synchronize(); });
    lent_->release(lent_->user, data);
  } else if (device_ != nullptr) {
    device_->release(data);
  } else {
    std::free(data);
  }
}

void* Memory::keep(size_t bytes) {
  Pool& pool = pool_.get();
  const std::lock_guard lock(pool.mutex);
  return pool.kept.emplace_back(own(bytes)).get();
}

void* Memory::borrow(size_t bytes) {
  Pool& pool = pool_.get();
  const std::lock_guard lock(pool.mutex);
  std::vector<Block>& blocks = pool.blocks;
  const auto tightest = std::find_if(blocks.begin(), blocks.end(), [bytes](const Block& block) {
    return !block.lent && block.bytes >= bytes;
  });
  if (tightest != blocks.end()) {
    tightest->lent = true;
    return tightest->data.get();
  }
  // Replacing an outgrown block keeps the pool at as many blocks as were ever lent at once.
  const auto outgrown =
      std::find_if(blocks.begin(), blocks.end(), [](const Block& block) { return !block.lent; });
  if (outgrown != blocks.end()) blocks.erase(outgrown);
  const auto larger = std::find_if(blocks.begin(), blocks.end(),
                                   [bytes](const Block& block) { return block.bytes > bytes; });
  return blocks.insert(larger, {own(bytes), bytes, true})->data.get();
}

void Memory::give_back(void* data) {
  Pool& pool = pool_.get();
  const std::lock_guard lock(pool.mutex);
  for (Block& block : pool.blocks) {
    if (block.data.get() == data) block.lent = false;
  }
}

}  // namespace autokernel::runtime
