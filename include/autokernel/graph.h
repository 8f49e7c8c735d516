/* Several ops as one: build a graph, compile it once, and run it on inputs of any size.
 * docs/graph.md lists the ops. */
#ifndef AUTOKERNEL_GRAPH_H
#define AUTOKERNEL_GRAPH_H

#include "autokernel/call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Values have names, and may be added in any order. One thread at a time may build a graph. */
typedef struct ak_graph ak_graph;

ak_status ak_graph_create(ak_graph** graph);
void ak_graph_destroy(ak_graph* graph);

/* An extent, or a rank, that each run decides. */
#define AK_OPEN (-1)

/* A run takes inputs and states in the order in which they were added. It may write to a state. */
ak_status ak_graph_input(ak_graph* graph, const char* name, DLDataType dtype, int32_t rank,
                         const int64_t* shape);
ak_status ak_graph_state(ak_graph* graph, const char* name, DLDataType dtype, int32_t rank,
                         const int64_t* shape);

typedef enum ak_lifetime {
  AK_COPIED = 0,  /* Now. */
  AK_LENT = 1,    /* It must last until the graph has been compiled. */
  AK_BORROWED = 2 /* It must outlast the networks, unchanged. It may be on their device. */
} ak_lifetime;

ak_status ak_graph_constant(ak_graph* graph, const char* name, const ak_tensor* tensor,
                            ak_lifetime lifetime);

/* Lends a host tensor until the library calls `release`, which it does once, even if this fails. */
ak_status ak_graph_lend(ak_graph* graph, const char* name, const ak_tensor* tensor,
                        void (*release)(void* user), void* user);

/* Everything in it is copied. */
typedef struct ak_node {
  uint32_t struct_size;
  int32_t input_count;
  int32_t output_count;
  int32_t attribute_count;
  const char* name;          /* For errors and reports. Null takes the first output's. */
  const char* op;            /* One of the graph's own; null with a definition. */
  const char* const* inputs; /* Null where an optional one is absent. */
  const char* const* outputs;
  const ak_attribute* attributes;
  const ak_op* definition;        /* Any op, such as one of yours. It is called as it is. */
  const DLDataType* output_types; /* For a definition. Null gives each the first input's. */
  const char* kind; /* What errors call its op, such as a framework's word. It may be null. */
} ak_node;

ak_status ak_graph_node(ak_graph* graph, const ak_node* node);
ak_status ak_graph_output(ak_graph* graph, const char* name);

/* Nonzero if a `cast` node can go from one type to the other. */
int ak_graph_can_cast(DLDataType from, DLDataType to);

/* A compiled graph. Several threads may run it at once. */
typedef struct ak_network ak_network;

/* Zero means the default in every field but the first. */
typedef struct ak_network_options {
  uint32_t struct_size;
  int32_t allow_tf32; /* As for gemm and conv. */
  int32_t allow_f16;
  int32_t forbid_winograd;
  int32_t leave_unpacked;         /* Nonzero reads weights where they lie. It is slower. */
  int32_t empties_graph;          /* Nonzero lets each weight go as soon as it has been packed. */
  ak_context* fallback;           /* A CPU context, which takes over a run that the device fails. */
  ak_network* shares_memory_with; /* Of the same context. Runs of both use the same memory. */
  int32_t allow_bf16; /* Nonzero lets a CPU round constant weights, and their inputs, to bf16. */
} ak_network_options;

/* Checks the graph, fuses its nodes and packs its weights. `options` may be null. The network does
 * not need the graph, and keeps the contexts alive. */
ak_status ak_graph_compile(ak_context* context, ak_graph* graph, const ak_network_options* options,
                           ak_network** network);

void ak_network_destroy(ak_network* network);

/* Fills in dense host tensors, with no data, for the outputs. It reads only those inputs whose
 * elements decide a shape. */
ak_status ak_network_infer(ak_network* network, const ak_tensor* const* inputs, int32_t input_count,
                           ak_tensor* const* outputs, int32_t output_count);

/* How a node ran. Its strings last until the callback returns. */
typedef struct ak_node_report {
  uint32_t struct_size;
  int32_t node;       /* Counting in the order in which they were added. */
  int32_t fused_into; /* The node whose kernels did its work; -1 for none. */
  const char* name;
  const char* where;   /* A back end; "view" if it is free; "plan" if it was worked out before. */
  const char* kernels; /* With commas between. */
  double seconds;
} ak_node_report;

typedef struct ak_network_call {
  uint32_t struct_size;
  int32_t input_count;
  int32_t output_count;
  const ak_tensor* const* inputs; /* With any strides, on the host or the device. */
  const ak_tensor* const* outputs;

  /* The rest may be null. */

  /* Serves in place of `outputs`. It is given a dense host tensor, and sets its data and any
   * device. */
  ak_status (*allocate)(void* user, int32_t index, ak_tensor* output);
  /* It is asked between kernels. Nonzero ends the run with AK_UNAVAILABLE. */
  int (*is_cancelled)(void* user);
  /* It is told of every node. The run then waits for each kernel, to time it. */
  void (*report)(void* user, const ak_node_report* report);
  void* user;
  char* fallback_reason; /* AK_MESSAGE_SIZE bytes. Empty unless the CPU took over. */
  /* Nonzero lets a run return once its work is in the device's queue, if that has all its results.
   * The next wait then reports any failure, and the CPU cannot take over. */
  int32_t only_enqueues;
} ak_network_call;

/* By default it returns finished. Inputs of shapes that do not suit the graph are refused before
 * any write. */
ak_status ak_network_run(ak_network* network, const ak_network_call* call);

#ifdef __cplusplus
}
#endif
#endif
