#ifndef AUTOKERNEL_OPS_LUT_H
#define AUTOKERNEL_OPS_LUT_H

#include "autokernel/options.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fills a host table of 256 u8 or 65536 u16 entries. `gamma` is finite and above 0. */
ak_status ak_gamma_table(double gamma, const ak_tensor* table);

#ifdef __cplusplus
}
#endif
#endif
