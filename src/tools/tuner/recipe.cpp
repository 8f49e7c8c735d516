#include "src/tools/tuner/recipe.h"

#include <filesystem>
#include <regex>

#include "src/tools/tuner/call.h"
#include "src/tools/tuner/document.h"

namespace autokernel::tuner {
namespace {

constexpr size_t kMostCandidates = 20000;

// `choices` is NAME=A,B,C. Each candidate stays, and is copied for each value.
void vary(std::vector<Candidate>& candidates, const std::string& choices,
          const std::vector<std::string>& arguments) {
  // As src/codegen/kernel_list.py will take them.
  static const std::regex form(R"((default\.)?[A-Za-z_]\w*=[-+.\w]+(,[-+.\w]+)*)");
  if (choices.size() > 2000 || !std::regex_match(choices, form))
    reject("\"", choices, "\" is no list of values to try; expected NAME=A,B,C");
  const std::vector<std::string> words = parts_of(choices, "=,");
  const size_t count = candidates.size();
  for (auto value = words.begin() + 1; value != words.end(); ++value) {
    if (std::count(arguments.begin(), arguments.end(), words[0] + "=" + *value) > 0) continue;
    if (candidates.size() + count > kMostCandidates)
      fail(AK_TOO_LARGE, "a variant has more than ", kMostCandidates, " candidates");
    for (size_t i = 0; i < count; ++i) {
      candidates.push_back(candidates[i]);
      candidates.back().settings[words[0]] = *value;
    }
  }
}

}  // namespace

Candidate::Candidate(std::string types_name, std::string target_name, const std::string& variant)
    : types(std::move(types_name)), target(std::move(target_name)), base(base_variant(variant)) {
  const std::vector<std::string> words = parts_of(variant, ":,=");
  for (size_t i = 1; i + 1 < words.size(); i += 2) settings[words[i]] = words[i + 1];
}

std::string Candidate::variant() const {
  const auto text_of = [](const auto& setting) { return setting.first + "=" + setting.second; };
  return settings.empty() ? base : base + ":" + joined(settings, ",", text_of);
}

int Candidate::distance_to(const Candidate& other) const {
  int distance = static_cast<int>(other.settings.size());
  for (const auto& [key, value] : settings) {
    const auto found = other.settings.find(key);
    if (found == other.settings.end()) {
      ++distance;
    } else if (found->second == value) {
      --distance;
    }
  }
  return distance;
}

Recipe::Recipe(const std::string& build, const std::string& op) {
  const std::string path = build + "/recipes/" + op + ".json";
  if (!std::filesystem::exists(path))
    reject(build, " is not a build folder with the op ", op, ": there is no ", path);
  read_document(path, [&](const Json& json) {
    symbol = json.at("symbol");
    table = json.at("table");
    generator = json.at("generator");
    compiler = json.at("compiler");
    headers = parts_of(json.at("headers"), ";");
    link_options = parts_of(json.at("link_options"), ";");
    runtime = json.at("runtime");
    library = json.at("library");
    for (const Json& kernel : json.at("kernels")) {
      kernels.push_back({Candidate(kernel.at("types"), kernel.at("target"), kernel.at("variant")),
                         kernel.at("space"), kernel.at("arguments")});
    }
  });
  for (const std::string& file : {generator, runtime, library}) {
    if (!file.empty() && !std::filesystem::exists(file))
      reject("build ", build, " first: there is no ", file);
  }
}

std::vector<Candidate> Recipe::candidates(const Request& request, const std::string& types,
                                          const std::string& target) const {
  std::vector<Candidate> all;
  for (const Kernel& kernel : kernels) {
    if ((!types.empty() && kernel.built.types != types) ||
        (!target.empty() && kernel.built.target != target) || !request.takes(kernel.built.base)) {
      continue;
    }
    std::vector<Candidate> points{kernel.built};
    for (const std::string& choices : request.space.empty() ? kernel.space : request.space)
      vary(points, choices, kernel.arguments);
    all.insert(all.end(), points.begin() + 1, points.end());
  }
  std::stable_sort(all.begin(), all.end(), [](const Candidate& a, const Candidate& b) {
    return a.settings.size() < b.settings.size();
  });
  return all;
}

std::vector<std::string> Recipe::arguments_for(const Candidate& candidate) const {
  const std::string base = Candidate(candidate.types, candidate.target, candidate.base).name();
  std::vector<std::string> arguments;
  for (const Kernel& kernel : kernels) {
    if (kernel.built.name() == base) arguments = kernel.arguments;
  }
  // Of two values for one key, the generator takes the later.
  for (const auto& [key, value] : candidate.settings) arguments.push_back(key + "=" + value);
  arguments.push_back("ak.variant=" + candidate.variant());
  return arguments;
}

}  // namespace autokernel::tuner
