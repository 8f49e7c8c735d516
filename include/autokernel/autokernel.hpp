// AutoKernel's C++17 API. Failures throw autokernel::Error.
#pragma once

#include "autokernel/autokernel.h"
#include "autokernel/builtins.hpp"
#include "autokernel/handles.hpp"
