#include "src/adapters/onnxruntime/session_pool.h"

#include <chrono>
#include <thread>
#include <utility>

namespace autokernel::onnx {
namespace {

using Task = void (*)(void*, int32_t);
using Clock = std::chrono::steady_clock;

// False if `patience` ran out.
template <class Ready>
bool spin_until(Ready&& ready, Clock::duration patience = Clock::duration::max()) {
  constexpr std::chrono::microseconds kSelfishTime{100};
  if (ready()) return true;
  for (const auto start = Clock::now();;) {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#else
      __asm__ volatile("yield");
#endif
    }
    const auto spent = Clock::now() - start;
    if (spent > patience) return false;
    if (spent > kSelfishTime) std::this_thread::yield();
  }
}

// Any one task finishes whatever the others have left.
void on_pool(OrtKernelContext* run, int32_t count, Task task, void* closure) {
  std::pair job(task, closure);
  const auto one = [](void* raw, size_t index) {
    const auto& [function, argument] = *static_cast<decltype(job)*>(raw);
    function(argument, static_cast<int32_t>(index));
  };
  if (!Ort::Status(Ort::GetApi().KernelContext_ParallelFor(run, one, count, 0, &job)).IsOK())
    task(closure, 0);
}

// The threads of one long job of the pool. The one that started it leads, and the others serve.
class Crew {
 public:
  Crew(int32_t seats, const std::function<void()>& work) : seats_(seats), work_(work) {}

  // Does the work, even if the pool gives this thread no part of the job.
  void run(OrtKernelContext* run) {
    on_pool(
        run, size(), [](void* crew, int32_t index) { static_cast<Crew*>(crew)->join(index); },
        this);
    if (leaders_index_ < 0) work_();
    if (failure_) std::rethrow_exception(failure_);
  }

  bool leads() const { return leaders_index_ >= 0; }

  // It never waits for a thread that has not come.
  void offer(int32_t count, Task task, void* closure) {
    for (int32_t i = 1; i < count; ++i) {
      seats_[i].task = task, seats_[i].closure = closure;
      seats_[i].stage.store(kOffered, std::memory_order_release);
    }
    task(closure, 0);
    for (int32_t i = 1; i < count; ++i) {
      spin_until([&stage = seats_[i].stage] {
        Stage seen = stage.load(std::memory_order_acquire);
        return seen == kIdle || (seen == kOffered && stage.compare_exchange_strong(seen, kIdle));
      });
    }
  }

 private:
  enum Stage : uint8_t { kIdle, kOffered, kTaken, kDismissed };

  struct alignas(128) Seat {
    std::atomic<Stage> stage = kIdle;
    Task task = nullptr;
    void* closure = nullptr;
  };

  int32_t size() const { return static_cast<int32_t>(seats_.size()); }

  void join(int32_t index) {
    if (std::this_thread::get_id() == leader_) {
      if (leaders_index_ < 0) lead(index);
    } else if (spin_until([&] { return leaders_index_ >= 0; }, std::chrono::milliseconds(1))) {
      serve(index == 0 ? leaders_index_.load() : index);
    }
  }

  void lead(int32_t index) {
    leaders_index_ = index;
    try {
      work_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    for (Seat& seat : seats_) seat.stage = kDismissed;
  }

  void serve(int32_t number) {
    Seat& seat = seats_[number];
    for (Stage seen = kIdle; seen != kDismissed;) {
      spin_until([&] { return (seen = seat.stage.load(std::memory_order_acquire)) != kIdle; });
      if (seen != kOffered || !seat.stage.compare_exchange_strong(seen, kTaken)) continue;
      seat.task(seat.closure, number);
      seat.stage.store(kIdle, std::memory_order_release);
    }
  }

  std::vector<Seat> seats_;
  const std::function<void()>& work_;
  std::thread::id leader_ = std::this_thread::get_id();
  std::atomic<int32_t> leaders_index_ = -1;
  std::exception_ptr failure_;
};

// The session's pool can be reached only through a run.
struct Run {
  explicit Run(OrtKernelContext* kernel_context)
      : context(kernel_context), outer(std::exchange(current, this)) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { current = outer; }

  static thread_local Run* current;

  OrtKernelContext* context;
  Run* outer;
  Crew* crew = nullptr;
  int32_t jobs = 0;
};

thread_local Run* Run::current = nullptr;

}  // namespace

void session_parallel_for(void* /*user*/, int32_t count, Task task, void* closure) {
  Run* run = Run::current;
  if (run == nullptr) return task(closure, 0);
  ++run->jobs;
  run->crew != nullptr && run->crew->leads() ? run->crew->offer(count, task, closure)
                                             : on_pool(run->context, count, task, closure);
}

void SessionPool::lend_to(OrtKernelContext* context, const std::function<void()>& work) {
  constexpr int32_t kFewestJobs = 4, kFewestThreads = 4;
  Run run(context);
  if (keeps_threads_) {
    Crew crew(threads_, work);
    run.crew = &crew;
    crew.run(context);
  } else {
    work();
  }
  keeps_threads_ = may_spin_ && threads_ >= kFewestThreads && run.jobs >= kFewestJobs;
}

}  // namespace autokernel::onnx
