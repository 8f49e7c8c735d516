#ifndef AUTOKERNEL_OPS_CAST_H
#define AUTOKERNEL_OPS_CAST_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

/* To the output's type. One of the two is f32. */
ak_status ak_cast(ak_context* context, const ak_tensor* input, const ak_tensor* output,
                  ak_report* report);

#ifdef __cplusplus
}
#endif
#endif
