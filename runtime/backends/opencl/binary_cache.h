#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace autokernel::runtime::opencl {

// Compiled programs on disk; docs/runtime.md has the format. It never fails: an entry that cannot
// be read is a miss, and one that cannot be written is dropped. Past its size limit, the entries
// that were used longest ago go.
class BinaryCache {
 public:
  // A null directory is the default one, and an empty one turns the cache off. `device` names
  // everything but the source that a binary depends on.
  BinaryCache(const char* directory, std::string device, uint64_t most_bytes = 512 << 20);

  bool enabled() const { return !directory_.empty(); }
  std::optional<std::string> load(std::string_view source) const;
  void store(std::string_view source, std::string_view binary) const;

 private:
  std::string path_for(std::string_view source) const;
  std::string header_for(std::string_view source, std::string_view binary) const;

  std::string directory_;
  std::string device_;
  uint64_t most_bytes_;
};

}  // namespace autokernel::runtime::opencl
