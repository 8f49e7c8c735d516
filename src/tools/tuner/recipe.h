// What autokernel_add_op() says of how to build an op's kernels, and the candidates that follow.
#pragma once

#include <map>

#include "src/tools/tuner/request.h"

namespace autokernel::tuner {

// A variant with some of its parameters changed. It has none changed if the op was built with it.
struct Candidate {
  Candidate(std::string types_name, std::string target_name, const std::string& variant);

  // As in ak_kernel: "blocked:tile_rows=4".
  std::string variant() const;
  std::string name() const { return types + "." + variant() + "." + target; }

  // In how many parameters they differ.
  int distance_to(const Candidate& other) const;

  std::string types;
  std::string target;  // A GPU back end or a CPU level.
  std::string base;
  std::map<std::string, std::string> settings;
};

struct Recipe {
  Recipe(const std::string& build, const std::string& op);

  // Every point of the kernels' search spaces, those with the fewest changes first.
  std::vector<Candidate> candidates(const Request& request, const std::string& types,
                                    const std::string& target) const;

  // The generator's arguments, less those that name its output.
  std::vector<std::string> arguments_for(const Candidate& candidate) const;

  struct Kernel {
    Candidate built;
    std::vector<std::string> space;
    std::vector<std::string> arguments;
  };

  std::string symbol;
  std::string table;
  std::string generator;
  std::string compiler;
  std::vector<std::string> headers;
  std::vector<std::string> link_options;
  std::string runtime;
  std::string library;  // Empty for a built-in op.
  std::vector<Kernel> kernels;
};

}  // namespace autokernel::tuner
