#ifndef AUTOKERNEL_OPS_SHARPEN_H
#define AUTOKERNEL_OPS_SHARPEN_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

ak_status ak_sharpen(ak_context* context, const ak_tensor* input, const ak_tensor* output,
                     ak_image_axes axes, ak_report* report);

#ifdef __cplusplus
}
#endif
#endif
