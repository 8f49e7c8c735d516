// Schedules for weights in GGUF's encodings.
#pragma once

#include "schedules/ops/conv.h"

namespace autokernel::schedules {

struct GgufStages {
  Halide::Func quads{"quads"};    // (column, plane, quad, run, block)
  Halide::Func scales{"scales"};  // (column, run, block)
  Halide::Func dots{"dots"};      // (column, plane, row, run, block)
  Halide::Func terms{"terms"};    // (column, row, run, block)
  Halide::Func sums{"sums"};
  Halide::Func output;
};

struct GgufOperands {
  contract::Encoding encoding;
  bool has_one_row;
  Halide::ImageParam input, words, halves, residual;
  Expr has_residual, task_rows, task_columns;
};

// Each is over (element or word, row, run), less the first for the two reductions.
struct GgufInputStages {
  Halide::Func elements{"elements"}, largest{"largest"}, bytes{"bytes"}, words{"input_words"},
      pairs{"pairs"};
};

// Where sums have 16 bits, a byte's high and low halves are multiplied apart.
int planes_of(const contract::Encoding& encoding, const Halide::Target& target);

void schedule_gguf_matmul(const Halide::Pipeline& pipeline, GgufStages stages,
                          GgufOperands operands, const Halide::Target& target);
void schedule_gguf_quantizing(GgufInputStages stages, Halide::ImageParam input,
                              Halide::Func records, int length);
void schedule_gguf_packing(const Halide::Pipeline& pipeline, Halide::Func stored,
                           Halide::Func words, const Halide::Func& halves, const Expr& is_dense);

void schedule_gguf_decoding(const Halide::Pipeline& pipeline, Halide::Func output,
                            const Halide::Target& target);

// On a GPU. `shares` is (column, sharer, row), and `sums` adds them up.
int gguf_sharers(const Halide::Target& target);
void schedule_gguf_shares(const Halide::Pipeline& pipeline, Halide::Func shares, Halide::Func sums,
                          Halide::Func output, const Expr& is_dense, const Halide::Target& target);
void schedule_gguf_packing_on_gpu(const Halide::Pipeline& pipeline, const Halide::Func& words,
                                  const Halide::Func& halves, const Halide::Target& target);

}  // namespace autokernel::schedules
