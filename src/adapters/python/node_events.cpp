// Python code that ONNX Runtime calls cannot raise, so Ctrl-C would be lost in it. While a session
// is being made, events therefore wait in a list. The callback lasts as long as the process,
// because SessionOptions keep its address.
#include "src/adapters/python/node_events.h"

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "autokernel/onnxruntime.h"
#include "src/adapters/python/gil.h"

namespace nb = nanobind;

namespace autokernel::python {
namespace {

struct NodeEvent {
  explicit NodeEvent(const ak_node_event& event)
      : kind(event.kind),
        texts{event.node, event.op, event.where, event.detail},
        seconds(event.seconds) {}

  // Names in a model need not be UTF-8.
  nb::tuple fields() const {
    const auto text = [&](int i) { return nb::bytes(texts[i].data(), texts[i].size()); };
    return nb::make_tuple(kind, text(0), text(1), text(2), text(3), seconds);
  }

  int kind;
  std::array<std::string, 4> texts;
  double seconds;
};

thread_local std::optional<std::vector<NodeEvent>> held_events;
nb::handle dispatcher;

void dispatch(uintptr_t listener, const NodeEvent& event) {
  try {
    dispatcher(listener, event.fields());
  } catch (nb::python_error& error) {
    if (error.matches(PyExc_Exception)) return error.discard_as_unraisable(dispatcher);
    // Such as KeyboardInterrupt. It is raised again when the run returns.
    PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), error.type().ptr());
  }
}

// `listener` is 0 for a session that has none.
void on_event(const ak_node_event* event, void* listener) noexcept {
  if (held_events) {
    held_events->emplace_back(*event);
  } else if (listener != nullptr && Py_IsInitialized() != 0) {
    // Python may let go of the GIL within the call, too.
    taking_the_gil([&] {
      const PyGILState_STATE state = PyGILState_Ensure();
      dispatch(reinterpret_cast<uintptr_t>(listener), NodeEvent(*event));
      PyGILState_Release(state);
    });
  }
}

}  // namespace

void define_node_events(nb::module_& module) {
  module.def("event_callback", [](nb::object dispatch_to) {
    dispatcher = dispatch_to.release();
    return reinterpret_cast<uintptr_t>(on_event);
  });
  module.def("hold_events", [] { held_events.emplace(); });
  module.def("take_events", [] {
    nb::list all;
    const auto events = std::exchange(held_events, std::nullopt).value_or(std::vector<NodeEvent>());
    for (const NodeEvent& event : events) all.append(event.fields());
    return all;
  });
}

}  // namespace autokernel::python
