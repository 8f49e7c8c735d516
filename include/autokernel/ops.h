/* The built-in ops. docs/ops.md defines each one. */
#ifndef AUTOKERNEL_OPS_H
#define AUTOKERNEL_OPS_H

#include "autokernel/builtins.h"

#endif
