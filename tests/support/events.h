#pragma once

#include "autokernel/autokernel.hpp"

namespace autokernel::testing {

// Records a context's trace.
struct Events {
  struct Event {
    ak_event raw;
    std::string detail;
  };

  ContextOptions attached_to(ContextOptions options) {
    options.trace = [](const ak_event* event, void* self) {
      static_cast<Events*>(self)->all.push_back({*event, event->detail});
    };
    options.trace_user = this;
    return options;
  }

  std::vector<std::string> details(ak_event_kind kind) const {
    std::vector<std::string> found;
    for (const Event& event : all) {
      if (event.raw.kind == kind) found.push_back(event.detail);
    }
    return found;
  }

  size_t count(ak_event_kind kind) const { return details(kind).size(); }

  std::vector<Event> all;
};

}  // namespace autokernel::testing
