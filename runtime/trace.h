#pragma once

#include <chrono>

#include "autokernel/context.h"

namespace autokernel::runtime {

struct Tracer {
  ak_trace_callback callback = nullptr;
  void* user = nullptr;

  bool enabled() const { return callback != nullptr; }

  // Runs `work`, which may fill in the event, and reports it with its duration if it succeeds.
  template <class Work>
  void record(ak_event_kind kind, ak_backend backend, Work&& work) const {
    using Clock = std::chrono::steady_clock;
    ak_event event{sizeof(ak_event), kind, backend, "", "", 0, {}, {}, 0};
    const Clock::time_point start = enabled() ? Clock::now() : Clock::time_point();
    work(event);
    if (!enabled()) return;
    event.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    callback(&event, user);
  }
};

}  // namespace autokernel::runtime
