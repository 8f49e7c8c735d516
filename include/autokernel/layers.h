/* The built-in ops of neural networks. docs/layers.md defines each one. Every `report` may be null.
 */
#ifndef AUTOKERNEL_LAYERS_H
#define AUTOKERNEL_LAYERS_H

#include "autokernel/ops.h"

#ifdef __cplusplus
extern "C" {
#endif

const ak_op* ak_unary_op(void);
const ak_op* ak_binary_op(void);
const ak_op* ak_compare_op(void);
const ak_op* ak_where_op(void);
const ak_op* ak_cast_op(void);
const ak_op* ak_strided_copy_op(void);
const ak_op* ak_gather_op(void);
const ak_op* ak_reduce_op(void);
const ak_op* ak_softmax_op(void);
const ak_op* ak_layer_norm_op(void);
const ak_op* ak_batch_norm_op(void);
const ak_op* ak_conv_op(void);
const ak_op* ak_pool_op(void);
const ak_op* ak_resample_op(void);
const ak_op* ak_attention_op(void);

/* ---- Elementwise ---- */

/* "sqrt", "exp", "erf", "tanh", "sigmoid", "gelu", "gelu_tanh" or "hard_swish"; "clamp" between p
 * and q; "leaky_relu" or "swish" with slope p; or "hard_sigmoid" with slope p and offset q. */
ak_status ak_unary(ak_context* context, const char* function, const ak_tensor* input,
                   const ak_tensor* output, float p, float q, ak_report* report);

/* "subtract", "multiply", "divide", "power", "maximum" or "minimum", with NumPy's broadcasting. */
ak_status ak_binary(ak_context* context, const char* function, const ak_tensor* x,
                    const ak_tensor* y, const ak_tensor* z, ak_report* report);

/* "equal", "less", "less_equal", "greater" or "greater_equal". `z` is AK_BOOL. */
ak_status ak_compare(ak_context* context, const char* function, const ak_tensor* x,
                     const ak_tensor* y, const ak_tensor* z, ak_report* report);

ak_status ak_where(ak_context* context, const ak_tensor* condition, const ak_tensor* x,
                   const ak_tensor* y, const ak_tensor* z, ak_report* report);

/* To the output's type. One of the two is f32. */
ak_status ak_cast(ak_context* context, const ak_tensor* input, const ak_tensor* output,
                  ak_report* report);

/* ---- Moving data ---- */

/* output = input, in a kernel. Views of the two make it a transpose, a slice, a broadcast, or a
 * part of a concatenation or a split. */
ak_status ak_strided_copy(ak_context* context, const ak_tensor* input, const ak_tensor* output,
                          ak_report* report);

/* NumPy's take(), where -1 is the last index. One past the axis is an error, which for indices on a
 * device the next wait reports. */
ak_status ak_gather(ak_context* context, const ak_tensor* data, const ak_tensor* indices,
                    const ak_tensor* output, int32_t axis, ak_report* report);

/* ---- Reductions and normalisation ---- */

/* "sum", "mean" or "max", over each axis whose extent in `output` is 1. */
ak_status ak_reduce(ak_context* context, const char* function, const ak_tensor* input,
                    const ak_tensor* output, ak_report* report);

ak_status ak_softmax(ak_context* context, const ak_tensor* input, const ak_tensor* output,
                     int32_t axis, ak_report* report);

/* Along the last axis. `bias` may be null. */
ak_status ak_layer_norm(ak_context* context, const ak_tensor* input, const ak_tensor* scale,
                        const ak_tensor* bias, const ak_tensor* output, float epsilon,
                        ak_report* report);

/* The four vectors have an element for each index along axis 1. */
ak_status ak_batch_norm(ak_context* context, const ak_tensor* input, const ak_tensor* scale,
                        const ak_tensor* bias, const ak_tensor* mean, const ak_tensor* variance,
                        const ak_tensor* output, float epsilon, ak_report* report);

/* softmax(scale query transposed(key) + mask) value, along the last two axes. `mask` may be null.
 */
ak_status ak_attention(ak_context* context, const ak_tensor* query, const ak_tensor* key,
                       const ak_tensor* value, const ak_tensor* mask, const ak_tensor* output,
                       float scale, ak_report* report);

/* ---- Images, as (batch, channel, height, width) with any strides ---- */

typedef struct ak_window {
  int32_t strides[2]; /* Down, then across. */
  int32_t dilations[2];
  int32_t pads[4]; /* Top, left, bottom, right. */
} ak_window;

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
} ak_conv_options;

/* One group, strides and dilations of 1, clamp bounds 0 and infinity, and nothing else. */
ak_conv_options ak_conv_defaults(void);

/* `weights` is (filter, channel in its group, height, width). `options` may be null. */
ak_status ak_conv(ak_context* context, const ak_tensor* input, const ak_tensor* weights,
                  const ak_tensor* output, const ak_conv_options* options, ak_report* report);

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

/* Resizes, with a table from ak_resize_table for each axis. */
ak_status ak_resample(ak_context* context, const ak_tensor* input, const ak_tensor* rows,
                      const ak_tensor* row_weights, const ak_tensor* columns,
                      const ak_tensor* column_weights, const ak_tensor* output, ak_report* report);

/* How one axis is resized. The words are those of ONNX's Resize. */
typedef struct ak_resize_axis {
  uint32_t struct_size;
  int64_t inputs;
  int64_t outputs;
  float scale;
  const char* mode;        /* "nearest" or "linear". */
  const char* coordinates; /* "half_pixel", "align_corners", "asymmetric" and so on. */
  const char* rounding;    /* "round_prefer_floor", "round_prefer_ceil", "floor" or "ceil". */
  int32_t antialias;
  int32_t exclude_outside;
  float crop_start; /* For "tf_crop_and_resize". */
  float crop_end;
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
