#include <initializer_list>

#include "autokernel/ops.h"

ak_status ak_registry_add_builtins(ak_registry* registry) {
  for (const ak_op* op :
       {ak_add_op(), ak_lut_op(), ak_sharpen_op(), ak_sharpen_lut_op(), ak_gemm_op()}) {
    if (const ak_status status = ak_registry_add(registry, op)) return status;
  }
  return AK_OK;
}
