// While the interpreter exits, Python ends a daemon thread that asks for the GIL, by unwinding its
// stack. Through C++ that aborts the process, so such a thread waits for the end instead.
#pragma once

#include <Python.h>
#include <unistd.h>

namespace autokernel::python {

template <class Take>
auto taking_the_gil(Take take) noexcept {
  try {
    return take();
  } catch (...) {
    while (true) pause();
  }
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    taking_the_gil([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace autokernel::python
