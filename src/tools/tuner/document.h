// The tuner's JSON files. Each states its format's version.
#pragma once

#include <nlohmann/json.hpp>

#include "src/tools/files/file.h"

namespace autokernel::tuner {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;

// Whatever `use` finds missing is reported with the file's name.
inline void read_document(const std::string& path, const std::function<void(const Json&)>& use) {
  const std::string text = files::read_text(path);
  files::about(path, [&] {
    try {
      const Json json = Json::parse(text);
      if (json.at("format") != kFormat)
        reject("it has format ", json.at("format").dump(), "; this release reads format ", kFormat);
      use(json);
    } catch (const Json::exception& error) {
      reject(error.what());
    }
  });
}

// Drivers' and compilers' strings need not be UTF-8.
inline std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace autokernel::tuner
