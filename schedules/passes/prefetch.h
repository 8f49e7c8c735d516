#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

enum class Cache : uint8_t { kFirst, kSecond };

// Of the line that holds element `index` + `further`.
Stmt prefetch(const std::string& buffer, Halide::Type type, const Expr& index, int further = 0,
              Cache cache = Cache::kSecond);

// Beside each dense vector load of `input` in a loop over `variable`, prefetches what that load
// will read `distance` iterations later. With run-time strides, Halide's own directive would issue
// one for every element. Stops the build if there is no such load.
void prefetch_ahead(const Halide::Pipeline& pipeline, const std::string& input,
                    const std::string& variable, int distance, Cache cache = Cache::kSecond);

// In each iteration of a loop over `variable`, prefetches what lies `rows` below its first vector
// load of `input`. For stencils, whose other rows are in the cache already. Stops the build if
// there is no such load.
void prefetch_rows_below(const Halide::Pipeline& pipeline, const Halide::ImageParam& input,
                         const std::string& variable, int rows);

// If it `pays`, prefetches before each loop over `row` what that will load or store of `buffers`
// `distance` rows later, for `columns` of the loop inside. Stops the build if it uses none of one.
void prefetch_later_rows(const Halide::Pipeline& pipeline, const std::vector<std::string>& buffers,
                         const std::string& row, int columns, int distance, const Expr& pays);

// Rows of an input, in elements. A prefetch never faults, so they may reach past its end.
struct Region {
  Halide::ImageParam buffer;
  Expr first;
  Expr rows;
  Expr stride;
  Expr length;
};

// For a Region: how far the enclosing loop over `variable` has come, and a buffer's stride.
Expr index_of(const std::string& variable);
Expr stride_of(const Halide::OutputImageParam& buffer, int axis);

// In each iteration of `outer`, prefetches the region a little at each iteration of `inner`. A
// burst would stall the processor as long as the misses that it is meant to hide.
void prefetch_during(const Halide::Pipeline& pipeline, const Region& region,
                     const std::string& outer, const std::string& inner);

// In each iteration of a loop over `variable`, prefetches `count` elements from `first` on, if it
// `pays`. `first` may use index_of() and stride_of().
void prefetch_in_each(const Halide::Pipeline& pipeline, const std::string& variable,
                      const Halide::OutputImageParam& buffer, const Expr& first, int count,
                      const Expr& pays);

// Gives prefetch_during() a loop over `runs` of `length` iterations, after the passes that need the
// loop over `variable` whole. Within a run, `unrolled` iterations stand side by side.
void split_into_runs(const Halide::Pipeline& pipeline, const std::string& variable,
                     const std::string& runs, int length, int unrolled);

}  // namespace autokernel::schedules
