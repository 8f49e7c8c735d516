/* Tensors: views of memory that the caller owns. */
#ifndef AUTOKERNEL_TENSOR_H
#define AUTOKERNEL_TENSOR_H

#include <dlpack/dlpack.h>
#include <stdint.h>

#include "autokernel/status.h"

#ifdef __cplusplus
extern "C" {
#endif

#define AK_MAX_RANK 8

/* The most elements that a tensor may hold, or span from its first to its last. Kernels index in
 * 32 bits, and the gap to 2^31 leaves room for rounding up to a tile. A 64-bit element
 * counts as two. */
#define AK_MAX_ELEMENTS 2000000000

/* Any other layout comes from ak_packed_tensor. */
#define AK_LAYOUT_STRIDED 0

typedef struct ak_tensor {
  uint32_t struct_size;
  uint32_t layout;
  void* data; /* A host pointer, a CUDA device pointer, a cl_mem or an MTLBuffer. */
  uint64_t byte_offset;
  DLDevice device;
  DLDataType dtype;
  int32_t rank;
  int64_t shape[AK_MAX_RANK];
  int64_t strides[AK_MAX_RANK]; /* In elements; zero and negative strides are allowed. */
} ak_tensor;

static inline DLDataType ak_dtype(DLDataTypeCode code, uint8_t bits) {
  const DLDataType type = {(uint8_t)code, bits, 1};
  return type;
}

#define AK_F32 ak_dtype(kDLFloat, 32)
#define AK_F16 ak_dtype(kDLFloat, 16)
#define AK_BF16 ak_dtype(kDLBfloat, 16)
#define AK_F64 ak_dtype(kDLFloat, 64)
#define AK_I8 ak_dtype(kDLInt, 8)
#define AK_I16 ak_dtype(kDLInt, 16)
#define AK_I32 ak_dtype(kDLInt, 32)
#define AK_I64 ak_dtype(kDLInt, 64)
#define AK_U8 ak_dtype(kDLUInt, 8)
#define AK_U16 ak_dtype(kDLUInt, 16)
#define AK_U32 ak_dtype(kDLUInt, 32)
#define AK_U64 ak_dtype(kDLUInt, 64)
#define AK_BOOL ak_dtype((DLDataTypeCode)6, 8) /* kDLBool, which DLPack has from 0.8. */

/* A dense row-major view of host memory. The call that uses it reports a bad rank or shape. */
ak_tensor ak_host_tensor(const void* data, DLDataType dtype, int32_t rank, const int64_t* shape);

ak_status ak_tensor_from_dlpack(const DLTensor* source, ak_tensor* tensor);

/* The result's shape and strides point into `tensor`. */
ak_status ak_tensor_to_dlpack(ak_tensor* tensor, DLTensor* result);

#ifdef __cplusplus
}
#endif
#endif
