// A tuning table on disk. cmake/Tuning.cmake compiles it in.
#pragma once

#include <string>

namespace autokernel::tuner {

// An empty condition always holds.
struct Entry {
  std::string target;
  std::string device;
  std::string architecture;
  std::string types;
  std::string shape_class;
  std::string variant;  // Empty where the op's own choice stands.
  double speed = 1;     // Relative to that choice.
};

// Throws unless `path` is a table for `op`, or could become one.
void check_table(const std::string& path, const std::string& op);

// Replaces the entry that has the same conditions, and keeps all others.
void put_in_table(const std::string& path, const std::string& op, const Entry& entry);

}  // namespace autokernel::tuner
