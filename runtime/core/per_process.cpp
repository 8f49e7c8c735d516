#include "runtime/core/per_process.h"

#include <pthread.h>

namespace autokernel::runtime {
namespace {

unsigned generation = 0;  // Written only while a child has one thread.

}  // namespace

unsigned fork_generation() noexcept {
  // Unlike a static's guard, pthread_once recovers from a fork in the middle of it.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { ++generation; }); });
  return generation;
}

}  // namespace autokernel::runtime
