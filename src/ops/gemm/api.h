#ifndef AUTOKERNEL_OPS_GEMM_H
#define AUTOKERNEL_OPS_GEMM_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ak_gemm_options {
  uint32_t struct_size;
  int32_t transpose_a;
  int32_t transpose_b;
  float alpha;
  float beta;
  ak_activation activation;
  float clamp_min;
  float clamp_max;
  const ak_tensor* bias;     /* (N), (1, N) or (M, 1); may be null. */
  const ak_tensor* residual; /* Broadcasts to C; may be null. */
  int32_t allow_tf32;        /* Nonzero lets tensor cores cut f32 factors to 11 bits. */
  const ak_tensor* scales;   /* Multiplies each column's sum; may be null. */
  const ak_tensor* slopes;   /* The leaky ReLU's, for each column; may be null. */
  float slope;               /* Serves where `slopes` is null. */
} ak_gemm_options;

/* alpha 1, beta 0, clamp bounds 0 and infinity, slope 0.01, and nothing else. */
ak_gemm_options ak_gemm_defaults(void);

/* C = activation(alpha scales op(A) op(B) + beta C + bias + residual). `options` may be null. C has
 * A's type, or f32 for f16 factors. */
ak_status ak_gemm(ak_context* context, const ak_tensor* a, const ak_tensor* b, const ak_tensor* c,
                  const ak_gemm_options* options, ak_report* report);

#ifdef __cplusplus
}
#endif
#endif
