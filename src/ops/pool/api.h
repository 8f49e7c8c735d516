#ifndef AUTOKERNEL_OPS_POOL_H
#define AUTOKERNEL_OPS_POOL_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ak_pool_options {
  uint32_t struct_size;
  int32_t size[2];
  ak_window window;
  int32_t round_up;      /* Nonzero keeps a last window that reaches past the padding. */
  int32_t count_padding; /* Nonzero lets an average count padding as zeros. */
} ak_pool_options;

/* A window of that size, with strides and dilations of 1. */
ak_pool_options ak_pool_defaults(int32_t height, int32_t width);

/* "max" or "average". For global pooling, see ak_reduce. */
ak_status ak_pool(ak_context* context, const char* function, const ak_tensor* input,
                  const ak_tensor* output, const ak_pool_options* options, ak_report* report);

#ifdef __cplusplus
}
#endif
#endif
