#include "cpu/workers.h"

#include <dlfcn.h>

#include <chrono>

namespace autokernel::runtime {
namespace {

// Long enough to bridge the gap between the ops of a model; waking a sleeper takes about 50 us.
constexpr std::chrono::microseconds kSpinTime{200};

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
}

template <class Ready>
bool spin_until(Ready&& ready) {
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

// If a plug-in that contains us is closed with a context alive, its workers still need this code.
void keep_code_loaded() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&keep_code_loaded), &self) == 0) return;
  if (void* handle = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) {
    dlclose(handle);
  }
}

}  // namespace

Workers::~Workers() {
  {
    const std::lock_guard lock(sleep_mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : threads_) worker.join();
}

void Workers::start(int count) noexcept {
  if (static_cast<int>(threads_.size()) >= count) return;
  keep_code_loaded();
  try {
    while (static_cast<int>(threads_.size()) < count) threads_.emplace_back([this] { serve(); });
  } catch (const std::exception&) {
    return;  // Seats that nobody takes are withdrawn, so fewer workers do no harm.
  }
}

void Workers::offer(int seats, Task task, void* state) noexcept {
  if (busy_.exchange(true, std::memory_order_acquire)) return task(state, 0);
  start(seats - 1);
  task_ = task;
  state_ = state;
  finished_.store(0, std::memory_order_relaxed);
  open_seats_ = seats - 1;
  if (sleepers_ > 0) {
    const std::lock_guard lock(sleep_mutex_);
    wake_.notify_all();
  }
  task(state, 0);
  const int joined = seats - 1 - open_seats_.exchange(0);
  while (!spin_until([&] { return finished_.load(std::memory_order_acquire) == joined; })) {
    std::this_thread::yield();
  }
  busy_.store(false, std::memory_order_release);
}

// 0 when none is left.
int Workers::take_seat() {
  int seat = open_seats_.load(std::memory_order_relaxed);
  while (seat > 0 && !open_seats_.compare_exchange_weak(seat, seat - 1)) relax();
  return seat;
}

void Workers::serve() {
  const auto wanted = [this] { return open_seats_ > 0 || stopping_; };
  while (!stopping_) {
    if (const int seat = take_seat()) {
      task_(state_, seat);
      finished_.fetch_add(1, std::memory_order_release);
    } else if (!spin_until(wanted)) {
      std::unique_lock lock(sleep_mutex_);
      ++sleepers_;
      wake_.wait(lock, wanted);
      --sleepers_;
    }
  }
}

}  // namespace autokernel::runtime
