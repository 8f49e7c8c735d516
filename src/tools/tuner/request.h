#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace autokernel::tuner {

// The options of `autokernel tune`; docs/tuning.md describes them.
struct Request {
  bool takes(std::string_view variant) const {
    return variants.empty() || std::count(variants.begin(), variants.end(), variant) > 0;
  }

  std::vector<std::string> shapes;
  std::vector<std::string> shape_files;
  double seconds = 300;
  double least_gain = 5;  // Per cent.
  std::string build;
  std::string work;
  std::string table;
  std::string scope = "device";
  bool any_shape = false;
  std::vector<std::string> space;
  std::vector<std::string> variants;
  bool build_only = false;
  std::string types;
};

}  // namespace autokernel::tuner
