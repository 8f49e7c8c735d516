/* What a C or C++ host needs for the ONNX Runtime provider. docs/onnxruntime.md has its options. */
#ifndef AUTOKERNEL_ONNXRUNTIME_H
#define AUTOKERNEL_ONNXRUNTIME_H

#include <stdint.h>

#define AK_ORT_PROVIDER "AutoKernelExecutionProvider"

/* Registered under a name that ends in this, the library offers a device for each CUDA GPU, whose
 * sessions keep their tensors there. The device's metadata has its index under the same word. */
#define AK_ORT_CUDA "cuda"

/* The same for a host whose CUDA memory has a vendor id of 0, as in older Python packages. */
#define AK_ORT_VENDORLESS_CUDA "vendorless_cuda"

/* The domains of lut, sharpen and sharpen_lut, and of the ops of the "op_libraries" option. */
#define AK_ORT_DOMAIN "ai.autokernel"
#define AK_ORT_USER_DOMAIN "ai.autokernel.user"

typedef enum ak_node_event_kind {
  AK_NODE_CLAIMED = 0,
  AK_NODE_DECLINED = 1,
  AK_NODE_RAN = 2,       /* Only with the "profile" option. */
  AK_NODE_FELL_BACK = 3, /* Of a partition, or with no node of the whole session. */
  AK_NODE_REPLACED =
      4 /* It was declined, and ONNX Runtime has since put other nodes in its place. */
} ak_node_event_kind;

/* Its strings last until the callback returns. */
typedef struct ak_node_event {
  uint32_t struct_size;
  ak_node_event_kind kind;
  const char* node;
  const char* op;
  const char* where;  /* A back end; "plan" or "view" if no kernel ran; empty if declined. */
  const char* detail; /* The reason, or the kernels that ran. */
  double seconds;
} ak_node_event;

/* The "on_event" option is its address, and "on_event_user" is `user`. Any thread may call it. */
typedef void (*ak_node_callback)(const ak_node_event* event, void* user);

#endif
