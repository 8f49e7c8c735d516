// The forms that a nest of scalar loops can take on a CPU. Each gives the same result as the nest.
#pragma once

#include "schedules/default/accesses.h"
#include "schedules/default/contraction.h"
#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

// Gives each nest of a pipeline its form.
Stmt lowered_for_cpu(const Stmt& pipeline, Plan& plan);

using LowerNest = std::function<Stmt(const Nest&)>;

// Cuts the nest into parallel tasks, whose extents are multiples of `tile`'s except at the ends.
Stmt as_tasks(const Nest& nest, std::vector<int> tile, const Plan& plan, const LowerNest& lower);

// Cuts a reduction's outermost loop into parallel parts, and merges them in order. `lower` gets one
// part. Undefined if its terms must be taken in order.
// It will run for `width` points side by side.
Stmt split_over_threads(const Nest& reduction, Plan& plan, const LowerNest& lower,
                        const Expr& width = 1);

// Vectors load scattered elements one by one, which only enough arithmetic repays.
bool vectors_pay(const Stmt& body, const std::string& variable);

// How many elements make a vector for this code.
int lanes_for(const Stmt& body, const Halide::Target& target);

// `body` for `lanes` values of `variable` from `first` on.
Stmt vector_of(const Stmt& body, const std::string& variable, const Expr& first, int lanes);

// That vector with only its first `count` lanes. `kept` are registers whose other lanes must stay.
// Undefined unless the processor has masks, and each access is dense.
Stmt masked(const Stmt& vector, int lanes, const Expr& count, const Halide::Target& target,
            const std::set<std::string>& kept = {});

// After how many iterations indices such as x / 2 repeat their pattern.
int period_of(const Stmt& body, const std::string& variable);

// Independent iterations side by side in vectors, if that pays. The loop starts `offset` elements
// into a row.
Stmt in_vectors(const Loop& loop, const Stmt& body, Plan& plan, const Expr& offset = 0);

// The same for loops 0 and 1 as one, where the rows follow one another. Undefined if they cannot.
Stmt in_flat_vectors(const Nest& nest, Plan& plan);

// See transposition.h.
Stmt in_squares(const Nest& nest, size_t other, Plan& plan);

// For AVX-512, where Halide would saturate and narrow in halves of a vector, and LLVM does it
// whole.
Stmt with_whole_packs(const Stmt& statement);

bool scans_in_vectors(const Loop& loop, const Stmt& body, const Plan& plan);

// Each runs a reduction's loops, or a scan's or a histogram's, and is undefined if it cannot.
Stmt reduced_in_vectors(const Nest& reduction, Plan& plan);
Stmt scanned(const Nest& scan, Plan& plan);
Stmt counted_in_copies(const Nest& histogram, bool may_split, Plan& plan);

// Short rows go through each part of their work in groups, so that no row waits for its own sums.
// `lower` gives a part its form.
Stmt in_phases(const Nest& rows, Plan& plan, const std::function<Stmt(const Stmt&)>& lower);

// For loop 0 around long reductions that cross rows: reads whole rows, into totals in the cache.
constexpr int kStreamedColumns = 2048;
Stmt streamed(const Nest& nest, bool may_split, Plan& plan);

Stmt in_register_tiles(const Nest& nest, const Contraction& contraction, bool may_split, Plan& plan,
                       const LowerNest& lower);

// Replaces the maths library's calls that Halide would make lane by lane.
void use_vector_functions(const Halide::Pipeline& pipeline);

}  // namespace autokernel::schedules::nests
