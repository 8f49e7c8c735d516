#ifndef AUTOKERNEL_OPS_REDUCE_H
#define AUTOKERNEL_OPS_REDUCE_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

/* "sum", "mean", "max" or "min", over each axis whose extent in `output` is 1. */
ak_status ak_reduce(ak_context* context, const char* function, const ak_tensor* input,
                    const ak_tensor* output, ak_report* report);

#ifdef __cplusplus
}
#endif
#endif
