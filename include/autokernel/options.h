/* What several built-in ops' typed functions take. */
#ifndef AUTOKERNEL_OPTIONS_H
#define AUTOKERNEL_OPTIONS_H

#include "autokernel/call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The order of an image's axes; its strides say how it lies in memory. A batch axis may lead. */
typedef enum ak_image_axes { AK_AXES_HWC = 0, AK_AXES_CHW = 1 } ak_image_axes;

typedef enum ak_activation {
  AK_ACTIVATION_NONE = 0,
  AK_ACTIVATION_CLAMP = 1, /* ReLU, with the default bounds. */
  AK_ACTIVATION_GELU = 2,
  AK_ACTIVATION_SILU = 3,
  AK_ACTIVATION_HARD_SWISH = 4,
  AK_ACTIVATION_LEAKY_RELU = 5, /* PRelu, with a slope for each channel. */
  AK_ACTIVATION_GELU_TANH = 6,
  AK_ACTIVATION_QUICK_GELU = 7 /* x sigmoid(1.702 x) */
} ak_activation;

typedef struct ak_window {
  int32_t strides[2]; /* Down, then across. */
  int32_t dilations[2];
  int32_t pads[4]; /* Top, left, bottom, right. */
} ak_window;

#ifdef __cplusplus
}
#endif
#endif
