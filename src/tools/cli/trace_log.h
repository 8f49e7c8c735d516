#pragma once

#include "src/tools/cli/commands.h"

namespace autokernel::cli {

// Collects a context's events.
class TraceLog {
 public:
  void attach(ContextOptions& options) {
    options.trace = [](const ak_event* event, void* self) {
      static_cast<TraceLog*>(self)->add(*event);
    };
    options.trace_user = this;
  }

  const Json& json() const { return events_; }
  void print() const { print_table(rows_); }

 private:
  void add(const ak_event& event) {
    Json entry{{"event", ak_event_name(event.kind)},
               {"backend", ak_backend_name(event.backend)},
               {"seconds", event.seconds}};
    std::string detail = event.detail;
    if (*event.kernel != '\0') entry["kernel"] = event.kernel;
    if (!detail.empty()) entry["detail"] = detail;
    if (event.kind == AK_EVENT_LAUNCH) {
      entry.update({{"grid", event.grid}, {"group", event.group}});
      detail = concat("grid ", shape_text(Shape(event.grid, event.grid + 3)), " of ",
                      shape_text(Shape(event.group, event.group + 3)));
    } else if (detail.empty()) {
      entry["bytes"] = event.bytes;
      detail = concat(event.bytes, " bytes");
    }
    events_.push_back(entry);
    rows_.push_back({entry["event"], entry["backend"], milliseconds(event.seconds),
                     concat(event.kernel, *event.kernel == '\0' ? "" : " ", detail)});
  }

  Json events_ = Json::array();
  std::vector<Row> rows_;
};

}  // namespace autokernel::cli
