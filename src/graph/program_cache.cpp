#include "src/graph/program_cache.h"

namespace autokernel::graph {

constexpr size_t kMostPrograms = 64;

ProgramCache::~ProgramCache() { shared_bytes_ -= counted_bytes_; }

std::shared_ptr<const Program> ProgramCache::find(const std::string& key) {
  const auto found = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& each) { return each.key == key; });
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return found->program;
}

std::shared_ptr<const Program> ProgramCache::add(std::string key, Program program) {
  const size_t bytes = key.size() + program.own_bytes();
  entries_.push_front({std::move(key), std::make_shared<const Program>(std::move(program)), bytes});
  recount();
  while (entries_.size() > kMostPrograms || (entries_.size() > 1 && shared_bytes_ > kMostBytes)) {
    entries_.pop_back();
    recount();
  }
  return entries_.front().program;
}

void ProgramCache::recount() {
  size_t bytes = 0;
  for (const Entry& entry : entries_) bytes += &entry == &entries_.front() ? 0 : entry.bytes;
  shared_bytes_ += bytes - std::exchange(counted_bytes_, bytes);
}

}  // namespace autokernel::graph
