/* Calling any op: supports, prepare and run; packed weights; the registry; the self-check. */
#ifndef AUTOKERNEL_CALL_H
#define AUTOKERNEL_CALL_H

#include "autokernel/context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An op's definition; autokernel/op.h has its fields. */
typedef struct ak_op ak_op;

typedef enum ak_attribute_type {
  AK_ATTRIBUTE_INT = 1,
  AK_ATTRIBUTE_FLOAT = 2,
  AK_ATTRIBUTE_STRING = 3
} ak_attribute_type;

/* Only the field that `type` names is read. An integer is accepted for a float. */
typedef struct ak_attribute {
  const char* name;
  ak_attribute_type type;
  int64_t integer;
  double real;
  const char* string;
} ak_attribute;

/* Operands come in the schema's order. An optional input is null, or left off the end. */
typedef struct ak_arguments {
  uint32_t struct_size;
  int32_t input_count;
  int32_t output_count;
  int32_t attribute_count;
  const ak_tensor* const* inputs;
  const ak_tensor* const* outputs;
  const ak_attribute* attributes;
  const char* variant; /* Allows only this kernel variant. Null lets the op choose. */
} ak_arguments;

/* What ran. Set `struct_size` before passing one in. */
typedef struct ak_report {
  uint32_t struct_size;
  ak_backend backend;
  ak_cpu_level cpu_level;                /* The level that the kernel was built for, on the CPU. */
  const char* variant;                   /* Empty when the output is empty. */
  const char* kernel;                    /* Op, types, variant and target, as in traces. */
  char fallback_reason[AK_MESSAGE_SIZE]; /* Empty unless the call fell back to the CPU. */
} ak_report;

/* Fills in dense host tensors, with no data, for the op's outputs. `arguments->outputs` is not
 * read. */
ak_status ak_infer(const ak_op* op, const ak_arguments* arguments, ak_tensor* const* outputs);

/* AK_OK if the context's own device has a kernel for the call. It builds nothing, and the tensors'
 * data may be null. */
ak_status ak_supports(ak_context* context, const ak_op* op, const ak_arguments* arguments);

/* Fixed types, shapes, strides, devices and attributes, with their kernels built. */
typedef struct ak_plan ak_plan;

/* The tensors' data may be null. Preparing is also how to warm a device up. */
ak_status ak_prepare(ak_context* context, const ak_op* op, const ak_arguments* arguments,
                     ak_plan** plan);

void ak_plan_destroy(ak_plan* plan);

/* The host memory that one run needs for temporaries. */
size_t ak_plan_scratch_bytes(const ak_plan* plan);

/* The same for device memory, which a run takes from the context's pool. */
size_t ak_plan_device_bytes(const ak_plan* plan);

/* Nonzero if a run uses what output `index` held before, as gemm does when beta is not 0. */
int ak_plan_reads_output(const ak_plan* plan, int32_t index);

/* The class of shapes that the tuning tables know the call by. Valid as long as the plan. */
const char* ak_plan_shape_class(const ak_plan* plan);

typedef struct ak_address {
  void* data;
  uint64_t byte_offset;
} ak_address;

/* `addresses` has one entry for each tensor that was prepared, absent ones left out: inputs, then
 * outputs. With null `scratch` the context lends its own. `report` may be null.
 *
 * Several threads may run one plan at once. If every tensor is on the device, the work is only
 * enqueued, and can be captured in a CUDA graph; otherwise it is finished on return. */
ak_status ak_run(const ak_plan* plan, const ak_address* addresses, int32_t address_count,
                 void* scratch, size_t scratch_bytes, ak_report* report);

/* Prepares and runs once. */
ak_status ak_call(ak_context* context, const ak_op* op, const ak_arguments* arguments,
                  ak_report* report);

/* The arguments of one ak_run. */
typedef struct ak_planned_run {
  const ak_plan* plan;
  const ak_address* addresses;
  int32_t address_count;
} ak_planned_run;

/* Runs that are made again and again, in order and at the same addresses. If all their tensors are
 * on a CUDA device, they are recorded once as a graph, which costs one launch. There, runs overlap
 * unless one writes memory that the other uses. */
typedef struct ak_sequence ak_sequence;

/* The addresses are copied and checked. The plans are `context`'s, and must outlive the sequence.
 */
ak_status ak_sequence_create(ak_context* context, const ak_planned_run* runs, int32_t count,
                             ak_sequence** sequence);

ak_status ak_sequence_run(const ak_sequence* sequence);
void ak_sequence_destroy(ak_sequence* sequence);

/* An immutable copy of an op's weights, in the form that the context runs fastest. */
typedef struct ak_packed ak_packed;

/* Pass the attributes that the calls will have. `weights` may be freed afterwards. */
ak_status ak_pack(ak_context* context, const ak_op* op, const ak_tensor* weights,
                  const ak_attribute* attributes, int32_t attribute_count, ak_packed** packed);

/* The same for an op with several tensors of weights. Of the inputs, only those are read. */
ak_status ak_pack_inputs(ak_context* context, const ak_op* op, const ak_arguments* arguments,
                         ak_packed** packed);

/* Stands in for the weights in any call on the same context. Valid as long as `packed`. */
const ak_tensor* ak_packed_tensor(const ak_packed* packed);

/* The same for input number `index`; null if that is not among the weights. */
const ak_tensor* ak_packed_input(const ak_packed* packed, int32_t index);

void ak_packed_destroy(ak_packed* packed);

/* Ops by name. It starts empty. */
typedef struct ak_registry ak_registry;

ak_status ak_registry_create(ak_registry** registry);
void ak_registry_destroy(ak_registry* registry);
ak_status ak_registry_add(ak_registry* registry, const ak_op* op);

/* Adds every built-in op, and so links all of their kernels. */
ak_status ak_registry_add_builtins(ak_registry* registry);

/* Adds the ops of a shared op library, or none of them. The library stays loaded. */
ak_status ak_registry_load(ak_registry* registry, const char* path);

ak_status ak_registry_find(const ak_registry* registry, const char* name, const ak_op** op);
int32_t ak_registry_count(const ak_registry* registry);

/* Null past the end. */
const ak_op* ak_registry_at(const ak_registry* registry, int32_t index);

/* Compares outputs that a call wrote with the op's reference. All tensors are on the host, and
 * `outputs_before` holds what the outputs held before; it may be null if the call read none. */
ak_status ak_check(const ak_op* op, const ak_arguments* arguments,
                   const ak_tensor* const* outputs_before);

typedef struct ak_verdict {
  uint32_t struct_size;
  const char* kernel;
  int32_t cases;
  ak_status status; /* AK_UNSUPPORTED when the device is too small for the kernel. */
  const char* message;
} ak_verdict;

/* Runs every kernel that `op` has for the context's device against its reference, and visits each
 * kernel's verdict; `visit` may be null. Nothing falls back. */
ak_status ak_verify(ak_context* context, const ak_op* op,
                    void (*visit)(const ak_verdict* verdict, void* user), void* user);

#ifdef __cplusplus
}
#endif
#endif
