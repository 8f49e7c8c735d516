#pragma once

#include <atomic>
#include <list>

#include "src/graph/program.h"

namespace autokernel::graph {

// A graph's programs for the inputs that it met last. It is not thread-safe.
class ProgramCache {
 public:
  // All caches with one `shared_bytes` hold at most this, besides the newest program of each.
  static constexpr size_t kMostBytes = 32 << 20;

  explicit ProgramCache(std::atomic<size_t>& shared_bytes) : shared_bytes_(shared_bytes) {}
  ProgramCache(const ProgramCache&) = delete;
  ProgramCache& operator=(const ProgramCache&) = delete;
  ~ProgramCache();

  // Null if there is none.
  std::shared_ptr<const Program> find(const std::string& key);
  std::shared_ptr<const Program> add(std::string key, Program program);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Program> program;
    size_t bytes;
  };

  // Counts all but the newest.
  void recount();

  std::atomic<size_t>& shared_bytes_;
  size_t counted_bytes_ = 0;
  std::list<Entry> entries_;  // The last used is first.
};

}  // namespace autokernel::graph
