// Which of gemm's kernels suit a matmul, best first.
#pragma once

#include "src/ops/shared/tiles.h"

namespace autokernel::ops::gemm {

// Past this, a matrix-vector kernel would take a hundred times as long as a tiled one.
constexpr int64_t kMostVectorRows = 64;
constexpr int64_t kFewRows = 16;

// Every variant that may compute it.
std::vector<Choice> choices_for(const Outline& product, std::string_view types,
                                const Planner& planner, int32_t threads);

// Those of them that are for a CPU.
std::vector<Choice> cpu_choices(const Outline& product, int32_t threads);

// How many last columns a CPU should take in thin tiles, since they would half fill a wider one.
int64_t columns_apart(const Outline& product);

// Names the product's class in the tuning tables: "nt 128x1024x4096".
void classify(const Outline& product, Planner& planner, int32_t threads);

}  // namespace autokernel::ops::gemm
