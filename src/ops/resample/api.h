#ifndef AUTOKERNEL_OPS_RESAMPLE_H
#define AUTOKERNEL_OPS_RESAMPLE_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How one axis is resized. The words are those of ONNX's Resize. */
typedef struct ak_resize_axis {
  uint32_t struct_size;
  int64_t inputs;
  int64_t outputs;
  float scale;
  const char* mode;        /* "nearest", "linear" or "cubic". */
  const char* coordinates; /* "half_pixel", "align_corners", "asymmetric" and so on. */
  const char* rounding;    /* "round_prefer_floor", "round_prefer_ceil", "floor" or "ceil". */
  int32_t antialias;
  int32_t exclude_outside;
  float crop_start; /* For "tf_crop_and_resize". */
  float crop_end;
  double cubic_coefficient; /* -0.75 by default. */
} ak_resize_axis;

/* Linear between half-pixel centres, with the scale that the two extents give. */
ak_resize_axis ak_resize_defaults(int64_t inputs, int64_t outputs);

/* How many inputs each output is made from. */
ak_status ak_resize_taps(const ak_resize_axis* axis, int32_t* taps);

/* Fills two host arrays of (outputs, taps). An output that a crop puts outside the input gets
 * weights of 0. */
ak_status ak_resize_table(const ak_resize_axis* axis, int32_t* sources, float* weights);

#ifdef __cplusplus
}
#endif
#endif
