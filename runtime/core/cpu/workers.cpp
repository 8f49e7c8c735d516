#include "runtime/core/cpu/workers.h"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>

namespace autokernel::runtime {
namespace {

using std::chrono::microseconds;

// Long enough to bridge the gap between the ops of a model. Waking a sleeper takes 50 us at best,
// and in a virtual machine far longer.
constexpr microseconds kSpinTime{1000};

// How long a worker that has finished waits for the job's slowest, before that time starts.
constexpr microseconds kLongestFinish{10000};

// From here on, a waiting thread lets others have its core.
constexpr microseconds kSelfishTime{100};

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
}

template <class Ready>
bool spin_until(Ready&& ready, microseconds limit = kSpinTime) {
  if (ready()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
      relax();
    }
    const auto spent = std::chrono::steady_clock::now() - start;
    if (spent > limit) return false;
    if (spent > kSelfishTime) std::this_thread::yield();
  }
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
  for (const auto& seat : seats_) seat->worker.join();
}

void Workers::start(int count) noexcept {
  if (static_cast<int>(seats_.size()) >= count) return;
  keep_code_loaded();
  try {
    seats_.reserve(count);
    for (int number = static_cast<int>(seats_.size()) + 1; number <= count; ++number) {
      auto seat = std::make_unique<Seat>();
      seat->worker = std::thread([this, own = seat.get(), number] { serve(*own, number); });
      seats_.push_back(std::move(seat));
    }
  } catch (const std::exception&) {
    return;  // Any one seat can finish a job, so fewer workers do no harm.
  }
}

void Workers::offer(int seats, Task task, void* state) noexcept {
  if (busy_.exchange(true, std::memory_order_acquire)) return task(state, 0);
  start(seats - 1);
  const size_t others = std::min<size_t>(seats - 1, seats_.size());
  for (size_t i = 0; i < others; ++i) {
    seats_[i]->task = task;
    seats_[i]->state = state;
    seats_[i]->stage.store(Stage::kOffered, std::memory_order_release);
  }
  // A worker that is about to sleep either sees its offer, or is counted here.
  if (sleepers_.fetch_add(0) > 0) {
    const std::lock_guard lock(sleep_mutex_);
    wake_.notify_all();
  }
  task(state, 0);
  for (size_t i = 0; i < others; ++i) {
    std::atomic<Stage>& stage = seats_[i]->stage;
    const auto is_over = [&] {
      Stage seen = stage.load(std::memory_order_acquire);
      return seen == Stage::kIdle ||
             (seen == Stage::kOffered && stage.compare_exchange_strong(seen, Stage::kIdle));
    };
    while (!spin_until(is_over)) continue;
  }
  busy_.store(false, std::memory_order_release);
}

void Workers::serve(Seat& seat, int number) {
  const auto wanted = [&] { return seat.stage == Stage::kOffered || stopping_; };
  while (!stopping_) {
    if (!spin_until(wanted)) {
      std::unique_lock lock(sleep_mutex_);
      ++sleepers_;
      wake_.wait(lock, wanted);
      --sleepers_;
    }
    if (Stage offered = Stage::kOffered;
        seat.stage.compare_exchange_strong(offered, Stage::kTaken)) {
      seat.task(seat.state, number);
      seat.stage.store(Stage::kIdle, std::memory_order_release);
      if (!spin_until(wanted, kSelfishTime))
        spin_until([&] { return wanted() || !busy_; }, kLongestFinish);
    }
  }
}

}  // namespace autokernel::runtime
