/* AutoKernel's C API. */
#ifndef AUTOKERNEL_AUTOKERNEL_H
#define AUTOKERNEL_AUTOKERNEL_H

#include "autokernel/builtins.h"
#include "autokernel/call.h"
#include "autokernel/context.h"
#include "autokernel/graph.h"
#include "autokernel/status.h"
#include "autokernel/tensor.h"

#endif
