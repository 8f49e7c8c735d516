// The work folder: candidates as shared libraries, and a user's op as another. It can be copied to
// a machine that has neither the generator nor a compiler.
#pragma once

#include <optional>

#include "autokernel/op.h"
#include "src/tools/files/file.h"
#include "src/tools/tuner/recipe.h"

namespace autokernel::tuner {

class Workshop {
 public:
  // With a recipe, it first discards what another generator or recipe left.
  Workshop(const std::string& folder, std::string op, std::optional<Recipe> recipe);

  const std::optional<Recipe>& recipe() const { return recipe_; }
  std::string journal_path() const { return folder_ + "/timings.jsonl"; }

  // Empty for a built-in op.
  std::string op_library() const;

  // For an op whose generator states its own types, which the build therefore cannot name.
  void name_fixed_types(const std::string& types);

  // Those that are built, and those that could be.
  std::vector<Candidate> candidates(const Request& request, const std::string& types) const;

  bool is_built(const Candidate& candidate) const;

  // Why it could not be built; empty if it was, or has not been tried.
  std::string failure(const Candidate& candidate) const;

  // Side by side.
  void build(const std::vector<Candidate>& candidates) const;
  static size_t jobs();

  // It stays loaded.
  const ak_kernel* load(const Candidate& candidate) const;

 private:
  std::string stem(const Candidate& candidate) const;
  void start_afresh_if_stale() const;
  void build_one(const Candidate& candidate) const;
  void link(const std::string& stem, const std::string& source, const std::string& input) const;

  std::string folder_;
  std::string op_;
  std::optional<Recipe> recipe_;
  files::File lock_;
};

}  // namespace autokernel::tuner
