#include "autokernel/error.hpp"
#include "runtime/core/trace.h"

namespace autokernel::runtime {

void log_event(const ak_event& event) {
  const std::string line = concat(
      "autokernel: ", ak_backend_name(event.backend), " ", ak_event_name(event.kind),
      event.bytes > 0 ? concat(" ", event.bytes, " bytes") : "", *event.kernel != '\0' ? " " : "",
      event.kernel, *event.detail != '\0' ? ": " : "", event.detail, "\n");
  std::fputs(line.c_str(), stderr);
}

}  // namespace autokernel::runtime
