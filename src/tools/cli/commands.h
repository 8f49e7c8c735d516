// The tool's commands. Each prints text, or one JSON document, and throws on failure.
#pragma once

#include <nlohmann/json.hpp>

#include "autokernel/autokernel.hpp"
#include "src/tools/cli/table.h"
#include "src/tools/tuner/request.h"

namespace autokernel::cli {

using Json = nlohmann::ordered_json;

struct Options {
  bool json = false;
  std::vector<std::string> libraries;
  std::string op;
  std::vector<std::string> ops;
  ak_backend backend = AK_BACKEND_AUTO;
  bool ascend = false;  // Only `inspect` takes it, in place of a back end.
  ak_cpu_level cpu_level = AK_CPU_BEST;
  std::string device;
  std::string variant;
  std::string types;
  int threads = 0;

  std::vector<std::string> inputs;
  std::string output;
  std::string initial;
  std::vector<std::string> settings;
  std::optional<double> gamma;
  bool no_fallback = false;
  bool trace = false;

  tuner::Request tuning;
};

void list_devices(const Options& options);
void list_ops(const Registry& registry, const Options& options);
void inspect(const Registry& registry, const Options& options);
void run(const Registry& registry, const Options& options);
void tune(const Registry& registry, const Options& options);

// False if a kernel is wrong.
bool verify(const Registry& registry, const Options& options);

inline void print_json(const Json& document) {
  // File names and drivers' strings need not be UTF-8.
  std::cout << document.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace autokernel::cli
