#ifndef AUTOKERNEL_OPS_PREPROCESS_H
#define AUTOKERNEL_OPS_PREPROCESS_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The steps, in their order. docs/preprocess.md describes them. */
typedef struct ak_preprocess_options {
  uint32_t struct_size;
  const char* format;   /* "rgb", "bgr", "rgba", "bgra", "grey", "nv12", "nv21" or "i420". */
  const char* matrix;   /* For YUV: "bt601" or "bt709". */
  const char* range;    /* For YUV: "video" or "full". */
  int32_t crop[4];      /* Top, left, height, width. An extent of 0 is all the rest. */
  int32_t turns;        /* Quarter turns clockwise. */
  const char* flip;     /* "none", "horizontal" or "vertical". */
  const char* resize;   /* "nearest", "bilinear" or "area". */
  int32_t letterbox;    /* Nonzero keeps the proportions, between two bars. */
  float fill;           /* The bars' grey, from 0 to 255. */
  const char* channels; /* "rgb", "bgr" or "grey". */
  float mean[3];        /* The result is (value - mean) scale, for values from 0 to 255. */
  float scale[3];
  ak_image_axes axes;
} ak_preprocess_options;

/* BT.601 with the video range, bilinear, and planes of RGB from 0 to 255. */
ak_preprocess_options ak_preprocess_defaults(const char* format);

/* The output gives the size and the type. `chroma` and `chroma_v` may be null. */
ak_status ak_preprocess(ak_context* context, const ak_tensor* image, const ak_tensor* chroma,
                        const ak_tensor* chroma_v, const ak_tensor* output,
                        const ak_preprocess_options* options, ak_report* report);

#ifdef __cplusplus
}
#endif
#endif
