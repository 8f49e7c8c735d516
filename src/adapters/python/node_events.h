// The provider's events, for autokernel/onnxruntime.py.
#pragma once

#include <nanobind/nanobind.h>

namespace autokernel::python {

void define_node_events(nanobind::module_& module);

}  // namespace autokernel::python
