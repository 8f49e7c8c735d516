#ifndef AUTOKERNEL_OPS_CONV_H
#define AUTOKERNEL_OPS_CONV_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ak_conv_options {
  uint32_t struct_size;
  ak_window window;
  int32_t groups;
  ak_activation activation;
  float clamp_min;
  float clamp_max;
  const ak_tensor* bias;     /* One for each filter; may be null. */
  const ak_tensor* residual; /* Broadcasts to the output; may be null. */
  int32_t allow_tf32;        /* Nonzero lets tensor cores cut the factors to 11 bits. */
  int32_t allow_f16;         /* Nonzero lets them round the factors to f16. */
  int32_t allow_winograd;    /* Nonzero if the weights were packed with this attribute. */
  const ak_tensor* scales;   /* Multiplies each filter's sum; may be null. */
  const ak_tensor* slopes;   /* The leaky ReLU's, for each filter; may be null. */
  float slope;               /* Serves where `slopes` is null. */
  int32_t allow_bf16;        /* Nonzero if the weights were packed with this attribute. */
} ak_conv_options;

/* One group, strides and dilations of 1, clamp bounds 0 and infinity, slope 0.01, and nothing else.
 */
ak_conv_options ak_conv_defaults(void);

/* `weights` is (filter, channel in its group, height, width). `options` may be null. */
ak_status ak_conv(ak_context* context, const ak_tensor* input, const ak_tensor* weights,
                  const ak_tensor* output, const ak_conv_options* options, ak_report* report);

#ifdef __cplusplus
}
#endif
#endif
