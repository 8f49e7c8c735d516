/* What an op's definition consists of. The built-in ops use nothing else; autokernel/op.hpp makes
 * one out of C++ functions. */
#ifndef AUTOKERNEL_OP_H
#define AUTOKERNEL_OP_H

#include "autokernel/call.h"

#ifdef __cplusplus
extern "C" {
#endif

#define AK_OP_VERSION 2
#define AK_MAX_OPERANDS 16
#define AK_MAX_ATTRIBUTES 24
#define AK_MAX_KERNEL_BUFFERS 16
#define AK_MAX_KERNEL_SCALARS 64
#define AK_SHAPE_CLASS_SIZE 64

/* The first layout tag that an op may give to its packed weights. */
#define AK_LAYOUT_FIRST_OP_DEFINED 256

/* ---- Kernels, which autokernel_add_op() generates ---- */

typedef struct ak_kernel_buffer {
  DLDataType dtype;
  int32_t rank;
  const char* name;
} ak_kernel_buffer;

/* A parameter that a kernel was built with, such as tile_rows=64. */
typedef struct ak_kernel_parameter {
  const char* name;
  const char* text;
  double number; /* 1 for "true", and 0 for any other text that is no number. */
} ak_kernel_parameter;

typedef struct ak_packed_text {
  const char* bytes; /* In zlib's format. */
  uint32_t length;   /* Of the text itself. */
  uint32_t packed_length;
} ak_packed_text;

/* `text` holds length + 1 bytes. */
ak_status ak_unpack_text(const ak_packed_text* packed, char* text);

typedef struct ak_kernel {
  const char* name;
  const char* variant; /* A tuned one has its settings after a colon: "blocked:tile_rows=4". */
  const char* types;   /* As declared: "f32", "u8_f32". */
  ak_backend backend;
  ak_cpu_level cpu_level;
  int (*entry)(void** arguments);
  const ak_kernel_buffer* buffers;
  const char* const* scalar_names;
  const ak_kernel_parameter* parameters;
  int32_t buffer_count;
  int32_t scalar_count;
  int32_t parameter_count;
  ak_packed_text loop_nest;
  ak_packed_text source;     /* OpenCL C, PTX or Metal; empty for the CPU. */
  int32_t lowest_capability; /* For CUDA, as in ak_device_info; 0 for no limit. */
  int32_t highest_capability;
} ak_kernel;

/* An entry of a tuning table. A null condition always holds. */
typedef struct ak_tuning {
  const ak_kernel* kernel;
  const char* device;
  const char* architecture;
  const char* shape_class;
} ak_tuning;

/* Kernels that a build option left out. */
typedef struct ak_omission {
  const char* types;  /* Null for all. */
  ak_backend backend; /* AK_BACKEND_AUTO for all. */
  const char* reason; /* Names the option. */
} ak_omission;

/* Ascend C, which this library does not run. It has either a source or a refusal. */
typedef struct ak_ascend_source {
  const char* types;
  ak_packed_text source;
  const char* refusal; /* Names what has no translation; null if there is a source. */
} ak_ascend_source;

typedef struct ak_kernel_list {
  const ak_kernel* const* kernels;
  int32_t count;
  const ak_omission* omissions;
  int32_t omission_count;
  const ak_tuning* tunings;
  int32_t tuning_count;
  const ak_ascend_source* ascend;
  int32_t ascend_count;
} ak_kernel_list;

/* ---- The schema ---- */

#define AK_OPERAND_OPTIONAL 1U
#define AK_OPERAND_IN_PLACE 2U /* An output may be this very input. */
#define AK_OPERAND_WEIGHTS 4U  /* An input that packing takes. */
#define AK_OPERAND_INDICES 8U  /* Not every value is valid; see require_indices. */

typedef struct ak_operand {
  const char* name;
  const char* summary;
  uint32_t flags;
} ak_operand;

typedef struct ak_attribute_schema {
  ak_attribute default_value;
  const char* summary;
} ak_attribute_schema;

/* A call whose tensors are well-formed, with one entry for each one in the schema. */
typedef struct ak_op_call {
  const ak_tensor* const* inputs; /* Null where an optional input is absent. */
  const ak_tensor* const* outputs;
  const ak_attribute* attributes;
  char* message; /* AK_MESSAGE_SIZE bytes, for the cause of a failure. */
} ak_op_call;

/* ---- Planning ---- */

/* Part of an operand as a kernel sees it: innermost dimension first, in elements. Dimensions that
 * the kernel has beyond `rank` get extent 1. To a kernel of 32-bit elements, a 64-bit one is two.
 */
typedef struct ak_view {
  int32_t operand; /* Its place in the schema, counting inputs and then outputs. */
  int32_t rank;
  int64_t offset;
  int64_t extents[AK_MAX_RANK];
  int64_t strides[AK_MAX_RANK];
} ak_view;

/* As the last view's operand: four i32s on the device, in which a kernel describes a bad index by
 * 1, the axis's extent, and the index's low and high words. The context's next wait reports it.
 * Such a launch is made whichever variant the caller names. */
#define AK_VIEW_INDEX_FAULT (-1)

/* As the operand of a view that the kernel will not read. */
#define AK_VIEW_UNUSED (-2)

/* Memory that a call's launches share, as large as their views of it. */
#define AK_VIEW_TEMPORARY (-3)

typedef union ak_scalar {
  int32_t integer;
  float real;
} ak_scalar;

/* With names, views and scalars may come in any order, and a kernel takes those that it has.
 * Without, they come in the generator's order, outputs last. */
typedef struct ak_launch {
  const char* variant;
  const char* types;
  const ak_view* views;
  const ak_scalar* scalars;
  int32_t view_count;
  int32_t scalar_count;
  int32_t threads; /* How many CPU threads the work is worth. */
  const char* const* view_names;
  const char* const* scalar_names;
  const ak_op* op;  /* Whose kernel it is; null for the op that is planning. */
  int32_t prepares; /* Nonzero if it only serves others. It is made whichever variant is named. */
} ak_launch;

typedef struct ak_planner {
  ak_backend backend;
  int32_t parallelism;   /* The CPU's threads, or the device's compute units. */
  int32_t capability;    /* As in ak_device_info. */
  uint32_t outputs_read; /* The op sets bit i if it reads output i's old values. */

  /* The op may name the call's class in the tuning tables, before its first launch. */
  char shape_class[AK_SHAPE_CLASS_SIZE];

  /* Appends a launch and returns 1, or returns 0 when the variant is not built for this device,
   * is too large for it, does not accept these views, or a tuning table prefers another: then try
   * the next best. */
  int (*try_launch)(struct ak_planner* planner, const ak_launch* launch);
  /* Says that an input of i32 or i64 must hold indices from -extent to extent - 1. Returns 1 if
   * each run checks that on the host, and 0 if they are on a device, where the op must. */
  int (*require_indices)(struct ak_planner* planner, int32_t operand, int64_t extent);

  int32_t is_gpu;          /* 0 also for a CPU behind OpenCL. */
  int64_t temporary_start; /* The bytes of AK_VIEW_TEMPORARY before this are not the op's. */
} ak_planner;

/* Receives example calls for the self-check. Their tensors have strides but no data. */
typedef struct ak_sample_sink {
  void (*add)(struct ak_sample_sink* sink, const ak_arguments* arguments);
} ak_sample_sink;

struct ak_op {
  uint32_t version;
  const char* name;
  const char* summary;
  const ak_operand* inputs;
  const ak_operand* outputs;
  const ak_attribute_schema* attributes;
  int32_t input_count;
  int32_t output_count;
  int32_t attribute_count;
  const ak_kernel_list* kernels;

  /* Checks the inputs and attributes, and gives each output's type and shape. */
  ak_status (*infer)(const ak_op_call* call, ak_tensor* outputs);

  /* Chooses launches for a call that passed `infer` and has something to write. */
  ak_status (*plan)(const ak_op_call* call, ak_planner* planner);

  /* For output `index`, in row-major order: each exact value, and how far a kernel may be from
   * it. The tensors are on the host, and outputs hold their old values. */
  ak_status (*reference)(const ak_op_call* call, int32_t index, double* values, double* bounds);

  /* Lists calls that between them reach every kernel. */
  ak_status (*samples)(ak_sample_sink* sink);

  /* Null unless the op rearranges its weights. Only the weights are present in `call`. Describes
   * one block of memory for all of them, and plans launches that write it as output 0. That is a
   * dense tensor with the op's layout tag, or else the one tensor of weights with other strides.
   * With no launch, or on a GPU with no kernel, the weights are copied as they are. */
  ak_status (*pack)(const ak_op_call* call, ak_planner* planner, ak_tensor* storage);
};

/* Checks a call, and shows it to `visit` as the op's own functions would see it. */
ak_status ak_visit_call(const ak_op* op, const ak_arguments* arguments,
                        ak_status (*visit)(const ak_op_call* call, void* user), void* user);

/* That of a plan's launch number `index`; null past the last. */
const ak_kernel* ak_plan_kernel(const ak_plan* plan, int32_t index);

/* Null if the weights were only copied. */
const ak_kernel* ak_packed_kernel(const ak_packed* packed);

/* What a shared op library exports: its definition number `index`, or null past the last. */
const ak_op* ak_op_library(int32_t index);

#ifdef __cplusplus
}
#endif
#endif
