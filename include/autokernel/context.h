/* Devices, contexts, what a caller can lend them, device memory and tracing. */
#ifndef AUTOKERNEL_CONTEXT_H
#define AUTOKERNEL_CONTEXT_H

#include <stddef.h>
#include <stdint.h>

#include "autokernel/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ak_backend {
  AK_BACKEND_AUTO = 0, /* The best device present: a GPU before the CPU. */
  AK_BACKEND_CPU = 1,
  AK_BACKEND_OPENCL = 2,
  AK_BACKEND_CUDA = 3,
  AK_BACKEND_METAL = 4
} ak_backend;

/* What a processor can do beyond its family's baseline. */
#define AK_FEATURE_AVX2 1U   /* With FMA, F16C and BMI. */
#define AK_FEATURE_AVX512 2U /* F, DQ, CD, BW and VL. */
#define AK_FEATURE_VBMI 4U
#define AK_FEATURE_AVX_VNNI 8U
#define AK_FEATURE_AVX512_VNNI 16U
#define AK_FEATURE_AVX512_BF16 32U
#define AK_FEATURE_AMX 64U      /* Its tiles of int8 and of bf16. */
#define AK_FEATURE_DOTPROD 128U /* AArch64's sdot. */
#define AK_FEATURE_I8MM 256U

/* Each names a set of features. */
typedef enum ak_cpu_level {
  AK_CPU_BEST = 0,
  AK_CPU_BASELINE = 1, /* SSE2 on x86-64, NEON on AArch64. */
  AK_CPU_AVX2 = 2,
  AK_CPU_AVX512 = 3,
  AK_CPU_AVX512_VBMI = 4, /* With VNNI. */
  AK_CPU_AVX_VNNI = 5,
  AK_CPU_AVX512_VNNI = 6,
  AK_CPU_AVX512_BF16 = 7,
  AK_CPU_AMX = 8,
  AK_CPU_DOTPROD = 9,
  AK_CPU_I8MM = 10
} ak_cpu_level;

/* Which calls may move to the CPU when the device cannot run them. */
typedef enum ak_fallback {
  AK_FALLBACK_HOST_TENSORS = 0,
  AK_FALLBACK_NEVER = 1,
  AK_FALLBACK_ALWAYS = 2 /* Device tensors too, at the price of copies and a wait. */
} ak_fallback;

const char* ak_backend_name(ak_backend backend);
const char* ak_cpu_level_name(ak_cpu_level level);

/* Each enum's values run from 1 to its count. */
int32_t ak_backend_count(void);
int32_t ak_cpu_level_count(void);

/* The features that this processor and its operating system offer, and those that a level needs. */
uint64_t ak_cpu_features(void);
uint64_t ak_cpu_level_features(ak_cpu_level level);

/* Nonzero when this processor and its operating system can run `level`. */
int ak_cpu_supports(ak_cpu_level level);

typedef struct ak_device_info {
  uint32_t struct_size;
  ak_backend backend;
  int32_t index; /* Among its back end's devices; -1 when the back end has none. */
  int32_t is_gpu;
  int32_t compute_units; /* 0 where the driver does not say. */
  int32_t max_group_size;
  uint64_t shared_memory_bytes;
  uint64_t memory_bytes;
  ak_cpu_level cpu_level; /* For the CPU. */
  int32_t capability;     /* For CUDA: 90 is compute capability 9.0. */
  char platform[128];
  char name[128];
  char driver_version[128];
  char unavailable_reason[AK_MESSAGE_SIZE]; /* Empty when the device can be used. */
} ak_device_info;

/* Visits every device, and once each back end that has none. */
ak_status ak_list_devices(void (*visit)(const ak_device_info* device, void* user), void* user);

typedef enum ak_event_kind {
  AK_EVENT_ALLOCATE = 1,
  AK_EVENT_UPLOAD = 2,
  AK_EVENT_DOWNLOAD = 3,
  AK_EVENT_BUILD = 4,
  AK_EVENT_LAUNCH = 5,
  AK_EVENT_FALLBACK = 6
} ak_event_kind;

const char* ak_event_name(ak_event_kind kind);

typedef struct ak_event {
  uint32_t struct_size;
  ak_event_kind kind;
  ak_backend backend;
  const char* kernel; /* For builds and launches, otherwise empty. */
  const char* detail; /* A fallback's reason; "compiled" or "cached" for a build. */
  uint64_t bytes;
  int32_t grid[3];  /* Work-groups. On the CPU, grid[0] counts tasks. */
  int32_t group[3]; /* Work-items in a group. On the CPU, group[0] counts threads. */
  double seconds;
} ak_event;

/* Runs on the thread that made the call. A traced context waits for each launch, to time it,
 * unless the launch is being captured in a graph. */
typedef void (*ak_trace_callback)(const ak_event* event, void* user);

/* A driver's own handles. */
typedef struct ak_handles {
  uint32_t struct_size;

  /* A CUcontext, a cl_context or an MTLDevice. When lending, null means the queue's own. */
  void* context;

  /* A CUstream or cudaStream_t, where null is the default; a cl_command_queue; an MTLCommandQueue,
   * where null makes a new one. */
  void* queue;
} ak_handles;

typedef struct ak_thread_pool {
  uint32_t struct_size;
  int32_t threads; /* How many tasks it can run at once. */

  /* Calls task(state, i) once for each i below `count`, and returns when all have returned. The
   * tasks never wait for each other, so any order on any threads will do. */
  void (*parallel_for)(void* user, int32_t count, void (*task)(void* state, int32_t index),
                       void* state);
  void* user;
} ak_thread_pool;

typedef struct ak_allocator {
  uint32_t struct_size;

  /* A host pointer, a CUDA device pointer, a cl_mem or an MTLBuffer; null when memory has run out.
   */
  void* (*allocate)(void* user, size_t bytes, size_t alignment);
  void (*release)(void* user, void* memory);
  void* user;
} ak_allocator;

/* Zero means the default in every field but the first: `ak_context_options o = {sizeof o};` */
typedef struct ak_context_options {
  uint32_t struct_size;
  ak_backend backend;
  const char* device; /* An index, such as "1", or part of a name. Null picks the best. */
  ak_fallback fallback;
  ak_cpu_level cpu_level;
  int32_t threads;             /* At most AK_MAX_THREADS; 0 takes what affinity and quota allow. */
  const char* cache_directory; /* For OpenCL binaries. Null is the default; "" turns it off. */
  ak_trace_callback trace;
  void* trace_user;
  int32_t log; /* Nonzero prints each event on standard error, as AUTOKERNEL_LOG=1 does. */

  /* The structs are copied. What they refer to must outlive the context, its plans and its packed
   * weights, and is used from every thread that calls them. */
  const ak_handles* borrow; /* Needs `backend` to name a GPU back end. */
  const ak_thread_pool* thread_pool;
  const ak_allocator* host_allocator;
  const ak_allocator* device_allocator;

  /* A file of compiled Metal kernels; any that it lacks are built from source. Null takes
   * AUTOKERNEL_METALLIB, and "" is none. */
  const char* metallib;
} ak_context_options;

#define AK_MAX_THREADS 1024

/* A device with its queue, a thread pool and a fallback policy. Any thread may use it. */
typedef struct ak_context ak_context;

/* `options` may be null. A missing device gives a CPU context, unless fallback is forbidden. */
ak_status ak_context_create(const ak_context_options* options, ak_context** context);

/* A context like `context`, that works on another of the caller's streams or queues. It shares the
 * built kernels and the threads, so it is cheap. */
ak_status ak_context_on_queue(ak_context* context, void* queue, ak_context** result);

/* Another handle of the same context, which lasts until all its handles are destroyed. */
ak_status ak_context_share(ak_context* context, ak_context** result);

/* Plans and packed weights keep their context alive. Free device memory first. */
void ak_context_destroy(ak_context* context);

/* The device that the context opened. Valid as long as the context. */
const ak_device_info* ak_context_device(const ak_context* context);

/* Why this is a CPU context although another device was asked for; otherwise empty. */
const char* ak_context_fallback_reason(const ak_context* context);

/* What the context works on, borrowed or its own. Both are null on the CPU. */
ak_handles ak_context_handles(const ak_context* context);

/* A dense row-major view of the caller's memory on the context's device. */
ak_tensor ak_device_tensor(const ak_context* context, const void* data, uint64_t byte_offset,
                           DLDataType dtype, int32_t rank, const int64_t* shape);

/* Waits for enqueued work, and reports faults that surfaced after their call returned. */
ak_status ak_synchronize(ak_context* context);

/* Makes `tensor` a dense, uninitialised tensor on the context's device. */
ak_status ak_tensor_allocate(ak_context* context, DLDataType dtype, int32_t rank,
                             const int64_t* shape, ak_tensor* tensor);

/* Frees what ak_tensor_allocate returned, and clears `tensor->data`. */
void ak_tensor_free(ak_context* context, ak_tensor* tensor);

/* Copies between tensors of one shape and type, with any strides, on the host or the context's
 * device. It runs after enqueued work and returns finished. */
ak_status ak_copy(ak_context* context, const ak_tensor* source, const ak_tensor* destination);

#ifdef __cplusplus
}
#endif
#endif
