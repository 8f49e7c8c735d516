#include <initializer_list>

#include "autokernel/layers.h"

ak_status ak_registry_add_builtins(ak_registry* registry) {
  for (const ak_op* op :
       {ak_add_op(),    ak_lut_op(),     ak_sharpen_op(),      ak_sharpen_lut_op(),
        ak_gemm_op(),   ak_unary_op(),   ak_binary_op(),       ak_compare_op(),
        ak_where_op(),  ak_cast_op(),    ak_strided_copy_op(), ak_gather_op(),
        ak_reduce_op(), ak_softmax_op(), ak_layer_norm_op(),   ak_batch_norm_op(),
        ak_conv_op(),   ak_pool_op(),    ak_resample_op(),     ak_attention_op()}) {
    if (const ak_status status = ak_registry_add(registry, op)) return status;
  }
  return AK_OK;
}
