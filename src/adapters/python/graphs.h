#pragma once

#include <nanobind/nanobind.h>

namespace autokernel::python {

void define_graphs(nanobind::module_& module);

}  // namespace autokernel::python
