// Halide's LLVM instruments kernels with these calls, which older sanitizer runtimes lack. The
// plain functions are intercepted in the same way.
#include <cstring>

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak]] void* __tsan_memset(void* to, int byte, size_t size) {
  return std::memset(to, byte, size);
}
[[gnu::weak]] void* __tsan_memcpy(void* to, const void* from, size_t size) {
  return std::memcpy(to, from, size);
}
[[gnu::weak]] void* __tsan_memmove(void* to, const void* from, size_t size) {
  return std::memmove(to, from, size);
}
}
// NOLINTEND(bugprone-reserved-identifier)
