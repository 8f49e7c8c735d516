#include "src/tools/tuner/workshop.h"

#include <dlfcn.h>
#include <sys/file.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <set>

#include "autokernel/autokernel.hpp"
#include "src/tools/tuner/document.h"
#include "src/tools/tuner/process.h"

namespace autokernel::tuner {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kLongestBuild = 300;  // Seconds.

// FNV-1a, which is the same on every machine.
std::string digest(const std::string& text) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : text) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3U;
  return std::to_string(hash);
}

std::string fingerprint(const Recipe& recipe) {
  std::ifstream generator(recipe.generator, std::ios::binary);
  std::ostringstream text;
  text << generator.rdbuf() << ak_version();
  for (const Recipe::Kernel& kernel : recipe.kernels) text << joined(kernel.arguments, " ");
  return digest(text.str());
}

}  // namespace

Workshop::Workshop(const std::string& folder, std::string op, std::optional<Recipe> recipe)
    : folder_(fs::absolute(fs::path(folder) / op)), op_(std::move(op)), recipe_(std::move(recipe)) {
  files::about(folder_, [&] {
    std::error_code ignored;
    fs::create_directories(folder_ + "/candidates", ignored);
    lock_.reset(std::fopen((folder_ + "/lock").c_str(), "ae"));
    if (!lock_) files::fail_with_errno("create");
    if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0) reject("another tuner is using it");
  });
  if (recipe_) start_afresh_if_stale();
  if (!fs::exists(folder_ + "/origin.json")) return;
  read_document(folder_ + "/origin.json", [](const Json& origin) {
    if (origin.at("release") != ak_version())
      reject("release ", origin.at("release").dump(), " made it; this is ", ak_version());
  });
}

void Workshop::start_afresh_if_stale() const {
  const std::string path = folder_ + "/origin.json";
  const std::string origin = one_line(
      {{"format", kFormat}, {"release", ak_version()}, {"fingerprint", fingerprint(*recipe_)}});
  if (!fs::exists(path) || files::read_text(path) != origin) {
    fs::remove(journal_path());
    fs::remove_all(folder_ + "/candidates");
    fs::create_directory(folder_ + "/candidates");
    files::write_text(path, origin);
  }
  const std::string& library = recipe_->library;
  if (library.empty()) return;
  if (fs::path(library).extension() != ".a") {
    fs::copy_file(library, folder_ + "/op.so", fs::copy_options::overwrite_existing);
    return;
  }
  link(folder_ + "/op",
       concat("extern \"C\" const ak_op* ", recipe_->symbol, "_op();\n",
              "const ak_op* ak_op_library(int32_t index) { return index == 0 ? ", recipe_->symbol,
              "_op() : nullptr; }\n"),
       library);
}

std::string Workshop::op_library() const {
  return fs::exists(folder_ + "/op.so") ? folder_ + "/op.so" : "";
}

void Workshop::name_fixed_types(const std::string& types) {
  if (!recipe_) return;
  for (Recipe::Kernel& kernel : recipe_->kernels) {
    if (kernel.built.types == "fixed") kernel.built.types = types;
  }
}

std::string Workshop::stem(const Candidate& candidate) const {
  return folder_ + "/candidates/" + digest(candidate.name());
}

bool Workshop::is_built(const Candidate& candidate) const {
  return fs::exists(stem(candidate) + ".json");
}

std::string Workshop::failure(const Candidate& candidate) const {
  const std::string path = stem(candidate) + ".failure";
  return fs::exists(path) ? files::read_text(path) : "";
}

std::vector<Candidate> Workshop::candidates(const Request& request,
                                            const std::string& types) const {
  if (recipe_) return recipe_->candidates(request, types, "");
  std::vector<Candidate> all;
  const fs::directory_iterator files(folder_ + "/candidates");
  for (const fs::path& path : std::set<fs::path>(begin(files), end(files))) {
    if (path.extension() != ".json") continue;
    read_document(path, [&](const Json& json) {
      const Candidate candidate(json.at("types"), json.at("target"), json.at("variant"));
      if (candidate.types == types && request.takes(candidate.base)) all.push_back(candidate);
    });
  }
  return all;
}

size_t Workshop::jobs() {
  static const int cores = Context(ContextOptions(AK_BACKEND_CPU)).device().compute_units;
  return std::min(cores, 16);
}

void Workshop::build(const std::vector<Candidate>& candidates) const {
  std::vector<std::future<void>> running;
  running.reserve(candidates.size());
  for (const Candidate& candidate : candidates)
    running.push_back(std::async(std::launch::async, [&] { build_one(candidate); }));
  for (std::future<void>& job : running) job.get();
}

void Workshop::build_one(const Candidate& candidate) const {
  const std::string at = stem(candidate);
  std::vector<std::string> command = recipe_->arguments_for(candidate);
  command.insert(command.begin(), {recipe_->generator, "--autokernel"});
  command.insert(command.end(), {"ak.symbol=candidate", "ak.output=" + at});
  const std::string cause = failure_of(command, at + ".log", kLongestBuild);
  if (cause.empty()) {
    link(at,
         files::read_text(at + ".inc") +
             "extern \"C\" const ak_kernel* ak_candidate() { return &candidate_kernel; }\n",
         at + ".o");
    // Last, because it says that the candidate is complete.
    files::write_text(at + ".json", one_line({{"format", kFormat},
                                              {"types", candidate.types},
                                              {"target", candidate.target},
                                              {"variant", candidate.variant()}}));
  } else {
    files::write_text(at + ".failure", cause);
  }
  for (const char* ending : {".o", ".inc", ".log", ".metal", ".ptx"}) fs::remove(at + ending);
}

void Workshop::link(const std::string& stem, const std::string& source,
                    const std::string& input) const {
  files::write_text(stem + ".cpp", "#include <autokernel/op.h>\n" + source);
  std::vector<std::string> command{recipe_->compiler, "-shared", "-std=c++17",  "-fPIC",
                                   "-pthread",        "-Wl,-x",  stem + ".cpp", input,
                                   recipe_->runtime,  "-o",      stem + ".so"};
  command.insert(command.begin() + 1, recipe_->link_options.begin(), recipe_->link_options.end());
  for (const std::string& folder : recipe_->headers) command.push_back("-I" + folder);
  const std::string cause = failure_of(command, stem + ".log", kLongestBuild);
  if (!cause.empty()) fail(AK_UNAVAILABLE, "cannot link ", stem, ".so: ", cause);
  for (const char* ending : {".cpp", ".log"}) fs::remove(stem + ending);
}

const ak_kernel* Workshop::load(const Candidate& candidate) const {
  void* library = dlopen((stem(candidate) + ".so").c_str(), RTLD_NOW);
  void* entry = library != nullptr ? dlsym(library, "ak_candidate") : nullptr;
  if (entry == nullptr) fail(AK_UNAVAILABLE, dlerror());
  return reinterpret_cast<const ak_kernel* (*)()>(entry)();
}

}  // namespace autokernel::tuner
