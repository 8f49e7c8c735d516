/* The ops of neural networks. docs/layers.md defines each one. */
#ifndef AUTOKERNEL_LAYERS_H
#define AUTOKERNEL_LAYERS_H

#include "autokernel/builtins.h"

#endif
