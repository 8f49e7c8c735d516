// The kernels that a nest of scalar loops can become on a GPU. Each gives the nest's result.
#pragma once

#include "schedules/default/accesses.h"
#include "schedules/default/contraction.h"
#include "schedules/default/totals.h"

namespace autokernel::schedules::nests {

// Replaces each of the pipeline's kernels of one thread.
Stmt lowered_for_gpu(const Stmt& pipeline, Plan& plan);

constexpr int kWarp = 32;

// A kernel in the making. `host` holds what the launch works out.
class Kernel {
 public:
  Kernel(const Plan& plan, const std::string& func);

  Expr thread(int axis) const;
  Expr block(int axis) const;
  Expr thread_in_block() const { return thread(1) * threads[0] + thread(0); }

  // The block's memory holds any value of up to 32 bits in a word.
  Expr shared(Halide::Type type, const Expr& index) const;
  Stmt set_shared(const Expr& index, const Expr& value) const;

  Stmt launch(const Stmt& body) const;

  Lets host;
  Expr threads[2] = {1, 1};
  Expr blocks[3] = {1, 1, 1};
  int shared_words = 0;
  const std::string name;

 private:
  Halide::DeviceAPI device_;
};

Expr as_word(const Expr& value);
Expr from_word(Halide::Type type, const Expr& word);

// `body` with a buffer of words in device memory, which its kernels pass to one another.
Stmt with_device_words(const std::string& name, const Expr& count, const Stmt& body,
                       const Plan& plan);

bool is_cuda(const Plan& plan);
int group_size(const Plan& plan);           // A power of two.
Expr power_of_two_from(const Expr& count);  // At most 2^22.
Expr log2_of(const Expr& power_of_two);

// How many points the loops have, and `body` at point `index` of them.
Expr count_of(const std::vector<Loop>& loops);
Stmt at_point(const std::vector<Loop>& loops, const Expr& index, const Stmt& body);

// The threads of a block that work on one row together. Their number is a power of two.
struct Team {
  // Gives each lane the merged `totals` of all. A lane's `before`, if given, gets those of the
  // lanes before it. Every thread of the block must come here.
  Stmt merge(const Totals& totals, const Totals* before = nullptr) const;

  Kernel& kernel;
  const Plan& plan;
  int axis;  // Of the block's threads.
  int most_threads;
};

// Several neighbours along a loop for each thread, with one wide access for each dense load or
// store.
struct WideAccess {
  // Null unless this is CUDA, and each loop's dense accesses can be aligned.
  static std::optional<WideAccess> of(const std::vector<Nest>& nests, const Plan& plan);

  // Loop 0 takes `lanes` iterations at a time.
  Nest widened(const Nest& nest, const Plan& plan) const;

  int lanes;
  Expr applies;  // To a call.
};

struct NestVersion {
  Nest nest;
  Expr applies;  // To a call.
};

// For CUDA and narrow types: a thread takes four pixels, and reads their neighbours in whole words.
std::vector<NestVersion> versions_in_quads(const Nest& nest, bool has_wide_access,
                                           const Plan& plan);

// A thread for each point, or for a few.
Stmt thread_for_each_point(const Nest& nest, Plan& plan);

// The loops of a row's body that a team of threads can share: its reductions, and its own points.
std::vector<Nest> shared_loops(const Stmt& body, const Plan& plan);

// A team for each point of `rows`. Its threads are neighbours if `along`; otherwise the rows' are.
Stmt team_for_each_row(const Nest& rows, bool along, Plan& plan);

Stmt in_shared_squares(const Nest& nest, size_t other, Plan& plan);

// `otherwise` takes the shapes that are too small or too narrow.
Stmt in_shared_tiles(const Nest& nest, const Contraction& contraction, const Stmt& otherwise,
                     Plan& plan);

// Each is undefined if the body of `rows` is no such thing.
Stmt scanned_by_teams(const Nest& rows, Plan& plan);
Stmt counted_atomically(const Nest& rows, Plan& plan);

}  // namespace autokernel::schedules::nests
