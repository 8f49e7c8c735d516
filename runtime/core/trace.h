#pragma once

#include <chrono>

#include "runtime/core/build_options.h"

namespace autokernel::runtime {

// One line on standard error.
void log_event(const ak_event& event);

struct Tracer {
  ak_trace_callback callback = nullptr;
  void* user = nullptr;
  bool logs = false;

  bool timing() const { return kTracing && callback != nullptr; }

  // Runs `work`, which may fill in the event, and reports it with its duration if it succeeds.
  template <class Work>
  void record(ak_event_kind kind, ak_backend backend, Work&& work) const {
    using Clock = std::chrono::steady_clock;
    ak_event event{sizeof(ak_event), kind, backend, "", "", 0, {}, {}, 0};
    const Clock::time_point start = timing() ? Clock::now() : Clock::time_point();
    work(event);
    if (timing()) {
      event.seconds = std::chrono::duration<double>(Clock::now() - start).count();
      callback(&event, user);
    }
    if constexpr (kLogging) {
      if (logs) log_event(event);
    }
  }
};

}  // namespace autokernel::runtime
